/* Small files, read and written whole. On failure errno says why. */
#pragma once

#include "base/buffer.h"

bool file_read(const char *path, struct buffer *out);

/* Both are atomic and durable. A new file has mode 0600, and a replaced one keeps its mode and
 * owner. Creating fails with EEXIST if the file is there. */
bool file_create(const char *path, struct bytes content);
bool file_replace(const char *path, struct bytes content);

/* Makes a folder for its owner alone, which then survives a power cut. True too if it is there. */
bool file_make_folder(const char *path);

/* Where a command finds Semel: SEMEL_URL and SEMEL_TOKEN, or a `semel dev` that is running. */
#pragma once

#include "base/buffer.h"

/* Owns its texts. Zero-initialised is empty. */
struct endpoint {
    char *url; /* With no slash at its end. */
    char *token;
    char *dev_folder; /* NULL unless the URL or the token is that of a `semel dev`. */
};

/* `data_dir` may be NULL. Returns NULL, or a message for the user, which the caller frees. */
char *endpoint_find(const char *data_dir, struct endpoint *out);
void endpoint_free(struct endpoint *endpoint);

/* The folder of `semel dev`, with a slash at its end: `data_dir`, or else SEMEL_DATA_DIR, or else
 * the default. The caller frees it. */
char *endpoint_dev_folder(const char *data_dir);

/* Tells commands that a `semel dev` listens at `url`, for as long as the returned descriptor stays
 * open. On failure it is -1, and errno says why. */
int endpoint_announce_dev(const char *folder, const char *url);

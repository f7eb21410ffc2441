/* Output of which a part must never pass for the whole. On failure errno says why. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A file without a name in TMPDIR, to gather the output in. The caller closes it. */
FILE *whole_file_hold(void);

/* Copies it to stdout. If that is a file, a failure takes back what was written. */
bool whole_file_print(FILE *held);

/* Takes the name in one step, unless that is a pipe or a device. A new file has mode 0600, and a
 * replaced one keeps its mode. */
bool whole_file_save(FILE *held, const char *path);

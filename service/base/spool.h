/* A stream too large for memory: written once, then read from the start.
 *
 * It lives in an unlinked file under TMPDIR, encrypted with a key that only this process knows, so
 * no health data rests on a disk in the clear. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct spool;

struct spool *spool_new(void);
void spool_free(struct spool *spool);
void spool_write(struct spool *spool, struct bytes bytes);

/* Turns to reading, from the start. False if the file could not be made or a write was lost. */
bool spool_rewind(struct spool *spool);

/* Returns the bytes read: 0 at the end, and -1 on a fault. */
ssize_t spool_read(struct spool *spool, char *out, size_t size);
uint64_t spool_size(const struct spool *spool);

/* Adds the SHA-256 of what was written. */
void spool_digest(const struct spool *spool, struct buffer *out);

/* A stream of server-sent events (HTML, 9.2), in which Streamable HTTP carries messages. */
#pragma once

#include "base/buffer.h"

/* Zero-initialised is at the start of a stream. */
struct sse {
    struct buffer line;
    struct buffer data;
    bool follows_return;
    bool is_complete;
};

/* Takes bytes off `text` up to the end of the next event that has data, and returns that data. It
 * lasts until the next call. Absent if the text runs out first. */
struct bytes sse_next(struct sse *events, struct bytes *text);
void sse_free(struct sse *events);

/* It has no id, since the gateway's streams cannot be resumed. */
void sse_write(struct buffer *out, struct bytes data);

/* JSON log lines on stdout. No key, id, token or health datum may be passed in. */
#pragma once

#include "base/json.h"

/* Starts a line with the time. Add members, then end it. */
void log_begin(struct buffer *line);

/* Adds nothing if `value` is NULL. */
void log_text(struct buffer *line, const char *name, const char *value);
void log_integer(struct buffer *line, const char *name, int64_t value);
void log_end(struct buffer *line);

/* Writes whole lines in one piece and empties the buffer. */
void log_flush(struct buffer *lines);

/* One line about the service itself. `detail` may be NULL. */
void log_event(const char *event, const char *detail);

/* The header lines of a message, in their order, and RFC 9110's rules for passing them on. */
#pragma once

#include "server/fields.h"

enum {
    HEAD_LIMIT = 68 << 10, /* 64 kB of headers, and room for the first line. */
    LINES_LIMIT = 1000,
};

/* Zero-initialised is empty. */
struct lines {
    struct buffer text; /* Each name and each value ends with a NUL. */
    size_t count;
};

struct line {
    const char *name;
    const char *value;
};

/* Start from a zeroed line: for (struct line line = {0}; lines_next(lines, &line);) */
bool lines_next(const struct lines *lines, struct line *line);
bool line_is(const struct line *line, const char *name);

/* Trims the value. False, with nothing added, for what cannot be a header line. */
bool lines_add(struct lines *lines, struct bytes name, struct bytes value);
void lines_add_text(struct lines *lines, const char *name, const char *value);

/* Drops every line that has one of these names, with commas between. */
void lines_remove(struct lines *lines, const char *names);

/* Continues the last line, for one that was folded. False if there is none. */
bool lines_continue(struct lines *lines, struct bytes value);
bool lines_are_within_limits(const struct lines *lines);

/* The first value under that name, or NULL. */
const char *lines_get(const struct lines *lines, const char *name);
size_t lines_count(const struct lines *lines, const char *name);

/* Content-Type without its parameters. Absent if there is none. */
struct bytes lines_media_type(const struct lines *lines);
bool lines_have_json_type(const struct lines *lines);

/* Drops the lines that are about one connection or its framing, Content-Length included.
 * False if Connection is longer than 1 kB, and then only that much of it counts. */
bool lines_keep_end_to_end(struct lines *lines);
void lines_free(struct lines *lines);

/* What each sender of webhooks says makes two requests the same delivery. */
#pragma once

#include "base/json_walk.h"
#include "proxy/lines.h"

/* Each list ends with NULL. */
struct sender {
    const char *name;
    const char *id_headers[3]; /* The first of these that is there has the id. */
    const char *id_pointer;    /* Or the body has. */

    /* What else is the same on each try of one delivery, and may differ between two of one id. */
    const char *headers[4];
    const char *pointers[4];
    bool body_counts;

    /* The credential of a proxy that was set up for it flag by flag, whose entries are still there.
     * NULL if that could not be done. */
    const char *credential_headers;
};

/* NULL if there is none. */
const struct sender *webhook_sender(const char *name);

/* The header of the id: one that the request has, or else the usual one. NULL if it is the body. */
const char *webhook_id_header(const struct sender *sender, const struct lines *lines);

/* Adds the values of the sender's `headers` and `pointers`. */
void webhook_write_marks(struct buffer *out, const struct sender *sender, const struct lines *lines,
                         struct bytes body);

/* The text of the value at an RFC 6901 pointer. Absent if there is none. */
struct bytes scan_pointer(struct scanner *scanner, const char *pointer);

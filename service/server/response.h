/* A request's answer: open it in one of two ways, add its headers, and send it. */
#pragma once

#include "server/http.h"

/* What a reader returns in place of a count. */
enum {
    READ_LATER = 0, /* The request is suspended, and is read again once it has been resumed. */
    READ_END = -1,
    READ_BROKEN = -2,
};

struct response_source {
    ssize_t (*read)(struct http_request *request, uint64_t position, char *out, size_t room);
    int64_t length; /* Or UNKNOWN_LENGTH. */
    size_t block;   /* The most that is read at once. */
    bool is_stream; /* Its end is not here yet, so any progress earns the client a whole timeout. */
    bool is_unsent; /* The answer to a HEAD, or a 304: only the length counts. */
};

/* For a small body, which must last until on_end. */
void response_open(struct http_request *request, struct bytes body);

/* For one that goes out in blocks, which shows how far its client has come. */
void response_open_source(struct http_request *request, struct response_source source);

void response_header(struct http_request *request, const char *name, const char *value);
void response_send(struct http_request *request, int status);

const char *response_phrase(int status);

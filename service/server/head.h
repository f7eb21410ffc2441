/* A request's line and headers: its route, its framing, and what they alone can refuse. */
#pragma once

#include "server/request.h"

void head_read(struct request *request, const char *verb, const char *version);

/* The most bytes that the body may have on the route that was found. */
size_t head_body_limit(const struct request *request);

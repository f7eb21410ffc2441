/* A request's line and headers: its target, its framing, and what they alone can refuse. */
#pragma once

#include "server/http.h"

/* Hands the handler the headers, and then the head as a whole. */
void head_read(struct http_request *request, const char *verb, const char *version);

/* Takes a request from its body to its answer. These are the handler's. */
#pragma once

#include "proxy/request.h"

bool relay_take_body(struct http_request *http, struct bytes data);
void relay_advance(struct http_request *http);
void relay_end(struct http_request *http);
void relay_check(struct http_request *http, int64_t now);

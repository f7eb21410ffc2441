/* Turns a request's head into the message for the upstream. Both are the handler's. */
#pragma once

#include "proxy/request.h"

void proxy_take_header(struct http_request *http, struct bytes name, struct bytes value);
void proxy_finish_head(struct http_request *http);

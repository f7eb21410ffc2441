/* A request's head: the headers that doors read, its route, and what they alone can refuse. */
#pragma once

#include "api/rest/request.h"

/* These three are the handler's. */
void head_take_header(struct http_request *http, struct bytes name, struct bytes value);
bool head_take_folded(struct http_request *http, const char *joined, struct bytes value);
void head_finish(struct http_request *http);

/* The most bytes that the body may have on the route that was found. */
size_t head_body_limit(const struct request *request);

/* RFC 9110, 4.2.3: an escaped letter, digit or "-._~" in the path is that character. Every other
 * escape stays until the path has been split. */
void head_decode_unreserved(char *target);

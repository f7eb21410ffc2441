/* What a page on another origin needs in order to read the answers that Semel gives itself. */
#pragma once

#include "proxy/request.h"

/* The request's Origin, if a browser would send this request only after the API's own preflight has
 * allowed that origin. Otherwise NULL. */
const char *browser_allowed_origin(const struct proxy_request *request);

/* Adds the lines that let that origin read an answer. */
void browser_allow(struct lines *lines, const char *origin);

/* Fits a stored answer to this request. With `is_the_apis` it stays closed to pages if it was. */
void browser_fit_replay(const struct proxy_request *request, struct lines *lines, bool is_the_apis);

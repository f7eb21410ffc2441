/* The request target, in any of its forms, as the path and query that the routes are written in. */
#pragma once

#include "server/request.h"

/* Rewrites the target in place. */
void target_normalize(struct request *request);

/* The handler of Semel's own port, which takes a request from its head to its door and back. */
#pragma once

#include "call/service.h"
#include "server/server.h"

/* Its context is a `struct api`. */
extern const struct handler api_handler;

/* The service need not have started yet. */
struct api *api_new(struct service *service);

/* Once it has. `connections` is how many the server takes. */
void api_start(struct api *api, size_t connections);

/* After the service has stopped. */
void api_free(struct api *api);

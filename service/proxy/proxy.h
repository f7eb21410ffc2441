/* Proxy mode: the handler of a port that stands in front of one upstream. */
#pragma once

#include "call/service.h"
#include "server/server.h"

struct proxy;

/* Its context is a `struct proxy`. */
extern const struct handler proxy_handler;

/* Checks the settings. The service need not have started yet. Returns NULL, or a message that the
 * caller frees. */
char *proxy_new(const struct settings *settings, struct service *service, struct proxy **out);

/* Once it has. */
void proxy_start(struct proxy *proxy);
void proxy_free(struct proxy *proxy);

int64_t proxy_max_connections(const struct settings *settings);

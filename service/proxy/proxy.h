/* Proxy mode: a port and event loops of its own, in front of one upstream. */
#pragma once

#include "server/server.h"

/* As server_run, with the proxy beside it if the settings name an upstream. */
char *proxy_serve(const struct settings *settings, struct vault *vault,
                  void (*on_listening)(const char *url, void *context), void *context);

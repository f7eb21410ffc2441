/* The HTTP server: one event loop, which suspends each connection while workers serve it. */
#pragma once

#include "base/settings.h"
#include "vault/vault.h"

struct budget;
struct service;

/* Another event loop that shares the replica's workers and buffer budget. */
struct guest {
    void (*start)(struct guest *guest, struct service *service, struct budget *budget);
    void (*finish)(struct guest *guest); /* The service is draining. Waits for the loop's end. */
};

/* Must be called before any thread or child process starts: server_run reads these signals from a
 * descriptor. */
void server_block_signals(void);

/* Serves until SIGTERM or SIGINT, then lets the requests in progress finish. `on_listening`, if not
 * NULL, is told the base URL, and must not block. Returns
 * NULL, or a message that the caller frees. */
char *server_run(const struct settings *settings, struct vault *vault, struct guest *guest,
                 void (*on_listening)(const char *url, void *context), void *context);

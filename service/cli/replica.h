/* A running replica: its workers, Semel's own port, and the proxy's if there is one. */
#pragma once

#include "base/settings.h"
#include "vault/vault.h"

/* Must be called before any thread or child process starts, so that only replica_run gets the
 * signals that stop it. */
void replica_block_signals(void);

/* Serves until SIGTERM or SIGINT, then lets the requests in progress finish. `on_listening`, if not
 * NULL, is told the base URL. Returns NULL, or a message that the caller frees. */
char *replica_run(const struct settings *settings, struct vault *vault,
                  void (*on_listening)(const char *url, void *context), void *context);

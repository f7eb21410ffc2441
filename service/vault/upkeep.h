/* What a replica does four times a second: read its keyring again and, unless it is idle, show the
 * database which key it seals with and watch the backends. Less often it checks the database
 * itself.
 */
#pragma once

#include "store/db.h"
#include "vault/vault.h"

#include <pthread.h>

enum {
    UPKEEP_PAUSE_MS = 250
};

struct upkeep {
    const struct settings *settings;
    struct vault *vault;
    struct pool *pool;
    pthread_t reloader; /* Apart, so that a silent database delays no new key. */
    pthread_t watcher;
    int stop; /* An eventfd. */
};

void upkeep_start(struct upkeep *upkeep, const struct settings *settings, struct vault *vault,
                  struct pool *pool);
void upkeep_stop(struct upkeep *upkeep);

/* Whether a replica shows that key as its active one. */
bool upkeep_is_sealing_with(struct db *db, uint32_t key_id);

/* What a replica does four times a second: read its keyring again, show the database which key it
 * seals with, and watch the backends. */
#pragma once

#include "vault/vault.h"
#include "workers/lane.h"

#include <stdatomic.h>

struct upkeep {
    struct job reloading;
    struct job watching;
    struct vault *vault;
    struct lane *reload_lane; /* Apart, so that a silent database delays no new key. */
    struct lane *watch_lane;
    atomic_bool stopping;
    char *keyring_error;
    bool labelled;
};

void upkeep_start(struct upkeep *upkeep, struct vault *vault, struct pool *pool);
void upkeep_stop(struct upkeep *upkeep);

/* Whether a replica shows that key as its active one. */
bool upkeep_is_sealing_with(struct db *db, uint32_t key_id);

#include "claims/grants.h"

#include <pthread.h>

enum {
    SLOTS = 4096,
    LABEL_LIMIT = 320,
};

struct grant {
    struct digest key;
    struct claim_entry entry;
    size_t label_size; /* 0 in an empty slot. */
    char label_cell[LABEL_LIMIT];
};

struct grants {
    pthread_mutex_t lock;
    struct grant slots[SLOTS];
};

struct grants *grants_new(void)
{
    struct grants *grants = memory_zeroed(1, sizeof *grants);
    pthread_mutex_init(&grants->lock, NULL);
    return grants;
}

static struct grant *slot_of(struct grants *grants, const struct digest *key)
{
    size_t place;
    memcpy(&place, key, sizeof place);
    return &grants->slots[place % SLOTS];
}

void grants_note(struct grants *grants, const struct claim_call *claim)
{
    struct grant *grant = slot_of(grants, &claim->key);
    if (!claim->label_cell.size || claim->label_cell.size > LABEL_LIMIT)
        return;
    pthread_mutex_lock(&grants->lock);
    grant->key = claim->key;
    grant->entry = claim->decision.entry;
    grant->label_size = claim->label_cell.size;
    memcpy(grant->label_cell, claim->label_cell.data, grant->label_size);
    pthread_mutex_unlock(&grants->lock);
}

bool grants_take(struct grants *grants, struct claim_call *claim)
{
    struct grant *grant = slot_of(grants, &claim->key);
    pthread_mutex_lock(&grants->lock);
    bool is_there = grant->label_size && !digest_compare(&grant->key, &claim->key);
    if (is_there) {
        claim->stored = grant->entry;
        buffer_truncate(&claim->label_cell, 0);
        buffer_add(&claim->label_cell, (struct bytes){grant->label_cell, grant->label_size});
        grant->label_size = 0;
    }
    pthread_mutex_unlock(&grants->lock);
    return is_there;
}

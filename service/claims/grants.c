#include "claims/grants.h"

#include <pthread.h>

enum {
    SLOTS = 4096
};

struct grant {
    struct digest key;
    struct claim_entry entry;
    struct row_place place;
    uint32_t label_key_id;
    bool is_used;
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
    enum verdict verdict = claim->decision.verdict;
    if (!claim->tenant || (verdict != VERDICT_CLAIMED && verdict != VERDICT_RENEWED))
        return;
    pthread_mutex_lock(&grants->lock);
    *grant =
        (struct grant){claim->key, claim->decision.entry, claim->place, claim->label_key_id, true};
    pthread_mutex_unlock(&grants->lock);
}

bool grants_take(struct grants *grants, struct claim_call *claim)
{
    struct grant *grant = slot_of(grants, &claim->key);
    pthread_mutex_lock(&grants->lock);
    bool is_there = grant->is_used && !digest_compare(&grant->key, &claim->key);
    if (is_there) {
        claim->stored = grant->entry;
        claim->place = grant->place;
        claim->label_key_id = grant->label_key_id;
        grant->is_used = false;
    }
    pthread_mutex_unlock(&grants->lock);
    return is_there;
}

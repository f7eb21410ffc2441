#include "claims/label.h"

#include <endian.h>

/* A label is this, and then its texts, each behind its length. */
struct __attribute__((packed)) label_head {
    uint64_t fence;
    uint64_t resolved_at;
    uint8_t holds;
    uint8_t was_done;
};

#define TEXTS_OF(label)                                                                            \
    {                                                                                              \
        &(label)->method, &(label)->actor, &(label)->key, &(label)->holder, &(label)->resolver_id, \
            &(label)->resolver_name, &(label)->reason, &(label)->error, &(label)->trace_id,        \
            &(label)->history                                                                      \
    }

void label_write(struct buffer *out, const struct label *label)
{
    const struct label_head head = {htobe64((uint64_t)label->fence),
                                    htobe64((uint64_t)label->resolved_at), label->holds,
                                    label->was_done};
    const struct bytes *texts[] = TEXTS_OF(label);
    size_t count = COUNT(texts);
    while (count && !texts[count - 1]->size)
        count--;
    buffer_add(out, BYTES_OF(head));
    for (size_t i = 0; i < count; i++)
        buffer_framed(out, *texts[i]);
}

bool label_read(struct bytes text, struct label *out)
{
    struct label_head head;
    if (text.size < sizeof head)
        return false;
    memcpy(&head, text.data, sizeof head);
    struct label label = {.fence = (int64_t)be64toh(head.fence),
                          .resolved_at = (int64_t)be64toh(head.resolved_at),
                          .holds = head.holds,
                          .was_done = head.was_done};
    struct bytes *texts[] = TEXTS_OF(&label);
    /* Texts that a later release adds are passed over. */
    for (size_t i = 0, at = sizeof head; i < COUNT(texts) && at < text.size; i++) {
        uint32_t size;
        if (text.size - at < sizeof size)
            return false;
        memcpy(&size, text.data + at, sizeof size);
        at += sizeof size;
        if (be32toh(size) > text.size - at)
            return false;
        *texts[i] = size ? (struct bytes){text.data + at, be32toh(size)} : NO_BYTES;
        at += be32toh(size);
    }
    *out = label;
    return true;
}

static struct uuid half_of(const struct digest *digest, size_t half)
{
    struct uuid id;
    memcpy(&id, digest->bytes + half * sizeof id, sizeof id);
    return id;
}

struct uuid label_hash_tenant(const struct vault *vault, const char *tenant)
{
    struct digest hash = VAULT_HASH(vault, "tenant", bytes_from(tenant));
    return half_of(&hash, 0);
}

static int64_t start_of(struct digest hash)
{
    uint64_t first;
    memcpy(&first, &hash, sizeof first);
    return (int64_t)be64toh(first);
}

int64_t label_hash_method(const struct vault *vault, const char *tenant, struct bytes method)
{
    return start_of(VAULT_HASH(vault, "claim-method", bytes_from(tenant), method));
}

int64_t label_hash_key(const struct vault *vault, const char *tenant, struct bytes key)
{
    return start_of(VAULT_HASH(vault, "claim-name", bytes_from(tenant), key));
}

struct uuid label_claims_of(const struct digest *account)
{
    return half_of(account, 0);
}

struct uuid label_answers_of(const struct digest *account)
{
    return half_of(account, 1);
}

#include "records/ledger/cursor.h"

#include "base/instant.h"

#include <endian.h>

/* A number, then the id or the signature that goes with it. */
struct packed {
    uint64_t number;
    uint8_t rest[16];
};

static bool unpack(struct bytes text, struct packed *out)
{
    auto_buffer bytes = {0};
    if (!base64url_decode(&bytes, text) || bytes.size != sizeof *out)
        return false;
    memcpy(out, bytes.data, sizeof *out);
    return true;
}

void cursor_write_position(struct buffer *out, const struct position *position)
{
    struct packed packed = {htobe64((uint64_t)position->at)};
    memcpy(packed.rest, &position->id, sizeof packed.rest);
    base64url_encode(out, BYTES_OF(packed));
}

bool cursor_read_position(struct bytes text, struct position *out)
{
    struct packed packed;
    if (!unpack(text, &packed))
        return false;
    int64_t at = (int64_t)be64toh(packed.number);
    if (at < INSTANT_MIN || at > INSTANT_MAX)
        return false;
    out->at = at;
    memcpy(&out->id, packed.rest, sizeof packed.rest);
    return true;
}

static struct packed sign(const struct vault *vault, const struct digest *account, uint64_t number)
{
    struct packed packed = {number};
    struct digest signature =
        VAULT_HASH(vault, "feed-cursor", BYTES_OF(*account), BYTES_OF(number));
    memcpy(packed.rest, &signature, sizeof packed.rest);
    return packed;
}

void cursor_write_change(struct buffer *out, const struct vault *vault,
                         const struct digest *account, int64_t change)
{
    struct packed packed = sign(vault, account, htobe64((uint64_t)change));
    base64url_encode(out, BYTES_OF(packed));
}

bool cursor_read_change(struct bytes text, const struct vault *vault, const struct digest *account,
                        int64_t *out)
{
    struct packed packed;
    if (!unpack(text, &packed))
        return false;
    struct packed expected = sign(vault, account, packed.number);
    if (memcmp(packed.rest, expected.rest, sizeof packed.rest) != 0)
        return false;
    *out = (int64_t)be64toh(packed.number);
    return true;
}

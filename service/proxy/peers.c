#include "proxy/peers.h"

#include "server/fields.h"

#include <arpa/inet.h>

enum {
    V4_BITS = 32,
    V6_BITS = 128,
};

static struct in6_addr mapped(struct in_addr v4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.s6_addr + 12, &v4, sizeof v4);
    return address;
}

static bool read_range(struct bytes item, struct in6_addr *address, unsigned *bits)
{
    auto_free char *text = memory_text(item.data, item.size);
    char *length = text;
    strsep(&length, "/");
    struct in_addr v4;
    bool is_v4 = inet_pton(AF_INET, text, &v4) == 1;
    if (is_v4)
        *address = mapped(v4);
    else if (inet_pton(AF_INET6, text, address) != 1)
        return false;
    unsigned long most = is_v4 ? V4_BITS : V6_BITS;
    unsigned long given = length ? strtoul(length, NULL, 10) : most;
    *bits = (unsigned)(V6_BITS - most + given);
    return given <= most && (!length || (*length && !length[strspn(length, "0123456789")]));
}

bool peers_read(const char *text, struct peers *out)
{
    out->count = 0;
    if (!strcmp(text, "none"))
        return true;
    for (struct bytes item; header_next_item(&text, &item); out->count++)
        if (out->count == PEERS_LIMIT ||
            !read_range(item, &out->list[out->count].address, &out->list[out->count].bits))
            return false;
    return true;
}

bool peers_have(const struct peers *peers, const struct sockaddr *address)
{
    const struct in6_addr peer = address->sa_family == AF_INET
                                     ? mapped(((const struct sockaddr_in *)address)->sin_addr)
                                     : ((const struct sockaddr_in6 *)address)->sin6_addr;
    for (size_t i = 0; i < peers->count; i++) {
        const uint8_t *range = peers->list[i].address.s6_addr;
        size_t whole = peers->list[i].bits / 8;
        unsigned rest = peers->list[i].bits % 8;
        if (!memcmp(range, peer.s6_addr, whole) &&
            (!rest || !((range[whole] ^ peer.s6_addr[whole]) >> (8 - rest))))
            return true;
    }
    return false;
}

/* A list of addresses and ranges, such as "10.0.0.0/8,::1". */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    PEERS_LIMIT = 256
};

struct peers {
    struct {
        struct in6_addr address; /* IPv4 is mapped into it. */
        unsigned bits;
    } list[PEERS_LIMIT];
    size_t count;
};

/* "none" is the empty list. False if an item is malformed, or there are too many. */
bool peers_read(const char *text, struct peers *out);
bool peers_have(const struct peers *peers, const struct sockaddr *address);

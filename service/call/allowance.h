/* The rate limit of one token on one replica. It has two allowances, so that no flood of other
 * calls keeps a holder from finishing. A request costs one from each that it has calls for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum allowance_kind {
    ALLOWANCE_ORDINARY,
    ALLOWANCE_FINISHING, /* A put, heartbeat or release with a claimToken. */
    ALLOWANCE_KINDS,
};

struct allowances;

/* Each refills by `rate` requests a second. Any thread may call. */
struct allowances *allowances_new(int64_t rate);
struct allowances *allowances_share(struct allowances *allowances);
void allowances_release(struct allowances *allowances);
bool allowances_are_used_up(const struct allowances *allowances);

/* What one request has drawn. Zero-initialised has no limit. */
struct rate_use {
    struct allowances *allowances;
    bool asked[ALLOWANCE_KINDS];
    bool granted[ALLOWANCE_KINDS];
};

/* Whether the request may make calls of that kind. Only its first question draws on the allowance,
 * and later ones get the same answer. For whichever thread has the exchange. */
bool rate_use_draw(struct rate_use *rate_use, enum allowance_kind kind);

/* For when the request is over: one that made no call costs an ordinary request. False if no
 * allowance had room for it, so that it has done nothing. */
bool rate_use_settle(struct rate_use *rate_use);

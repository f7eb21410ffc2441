#include "call/allowance.h"

#include "base/instant.h"

#include <stdatomic.h>
#include <sys/param.h>

#define SECOND_NS INT64_C(1000000000)
#define BURST_NS (20 * SECOND_NS)

/* A bucket is kept as the time at which it will be full again: one word, so it needs no lock. */
struct allowances {
    atomic_size_t references;
    int64_t request_ns;
    _Atomic int64_t full_at[ALLOWANCE_KINDS];
};

static int64_t monotonic_ns(void)
{
    return monotonic_us() * 1000;
}

struct allowances *allowances_new(int64_t rate)
{
    struct allowances *allowances = memory_zeroed(1, sizeof *allowances);
    allowances->references = 1;
    allowances->request_ns = SECOND_NS / rate;
    return allowances;
}

struct allowances *allowances_share(struct allowances *allowances)
{
    allowances->references++;
    return allowances;
}

void allowances_release(struct allowances *allowances)
{
    if (allowances && !--allowances->references)
        free(allowances);
}

static bool has_room(const struct allowances *allowances, int64_t full_at, int64_t now)
{
    return full_at + allowances->request_ns - now <= BURST_NS;
}

bool allowances_are_used_up(const struct allowances *allowances)
{
    int64_t now = monotonic_ns();
    return !has_room(allowances, allowances->full_at[ALLOWANCE_ORDINARY], now) &&
           !has_room(allowances, allowances->full_at[ALLOWANCE_FINISHING], now);
}

static bool draw(struct allowances *allowances, enum allowance_kind kind)
{
    int64_t now = monotonic_ns();
    int64_t full_at = allowances->full_at[kind];
    while (has_room(allowances, full_at, now))
        if (atomic_compare_exchange_weak(&allowances->full_at[kind], &full_at,
                                         MAX(full_at, now) + allowances->request_ns))
            return true;
    return false;
}

bool rate_use_draw(struct rate_use *rate_use, enum allowance_kind kind)
{
    if (!rate_use->allowances)
        return true;
    if (!rate_use->asked[kind])
        rate_use->granted[kind] = draw(rate_use->allowances, kind);
    rate_use->asked[kind] = true;
    return rate_use->granted[kind];
}

bool rate_use_settle(struct rate_use *rate_use)
{
    if (rate_use->asked[ALLOWANCE_FINISHING])
        return rate_use->granted[ALLOWANCE_FINISHING] || rate_use->granted[ALLOWANCE_ORDINARY];
    return rate_use_draw(rate_use, ALLOWANCE_ORDINARY);
}

/* The clock that leases are measured on. It is never set, and runs on while the host sleeps. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX

static inline int64_t boot_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A timeout for poll. Its own timer stands still while the host sleeps, so the steps are short. */
static inline int step_towards(int64_t deadline)
{
    const int64_t longest = 100;
    int64_t left = deadline - boot_ms();
    return (int)(left < 0 ? 0 : left < longest ? left : longest);
}

/* Time zones, from the host's tz database: the folder in TZDIR, or else /usr/share/zoneinfo. A zone
 * is read at its first use, and may then be shared by all threads until the process ends. */
#pragma once

#include "base/buffer.h"

/* The one rule for names, in which case does not count: UTC, or Area/City. Abbreviations such as
 * CET and offsets are left out, since programs disagree on what they mean. */
#define ZONE_PATTERN                                                                       \
    "^(UTC|(Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|" \
    "Etc|Europe|Indian|Mexico|Pacific|US)(/[A-Za-z][A-Za-z0-9_+-]{0,29}){1,2})$"

#define ZONE_ADVICE "Must be UTC or an Area/City name, such as Europe/Berlin."

struct zone;

/* Whether it fits the rule. A phone may know a city before this host does. */
bool zone_name_is_valid(struct bytes name);

/* NULL if the name does not fit the rule, or the host has no rules for it or for its new name. */
const struct zone *zone_named(const char *name);

/* The same, for a name that a person gave. Etc/GMT+2 lies west, which nobody means. */
const struct zone *zone_chosen(const char *name);

/* As it is properly spelled. */
const char *zone_name(const struct zone *zone);

/* In milliseconds east of UTC. */
int64_t zone_offset_at(const struct zone *zone, int64_t instant);

/* The instant at which clocks there show `wall`, a time read as if it were UTC. Where they show it
 * twice or never, it is read with the offset from before that change, and `is_ambiguous` is set.
 * The identities of imported rows depend on this, so it never changes. */
int64_t zone_resolve(const struct zone *zone, int64_t wall, bool *is_ambiguous);

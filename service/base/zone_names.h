/* The names that the tz database has replaced. Browsers still report some, such as Asia/Calcutta,
 * while Debian 13 has their files only in the package tzdata-legacy. */
#pragma once

struct former_zone {
    const char *name;
    const char *successor;
};

/* Ends with a nameless one. */
extern const struct former_zone former_zones[];

/* An entry as people see it: in /claims, and in the answers of `inspect` and `resolve`. */
#pragma once

#include "base/json.h"
#include "claims/claim.h"
#include "claims/label.h"

struct hex_id {
    char text[17];
};

/* The start of the entry's hash, which logs may show. */
struct hex_id view_entry_id(const struct digest *key);

struct hex_id view_version(int64_t version);

/* False if the text is no version. */
bool view_read_version(struct bytes text, int64_t *out);

/* Without its result or checkpoint. The entry is all zeros for a miss. */
json_t *view_entry(const struct digest *key, const struct claim_entry *entry,
                   const struct label *label, int64_t now);

/* Adds `cause` and `error`: why the entry's lease has ended without a result, if it has. */
void view_add_cause(json_t *view, const struct claim_entry *entry, const struct label *label,
                    int64_t now);

bool view_has_resolution(const struct claim_entry *entry, const struct label *label);
json_t *view_resolution(const struct label *label);

const char *view_on_lapse(bool holds);

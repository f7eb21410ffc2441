#include "claims/view.h"

#include <endian.h>

static struct hex_id hex_id_of(const void *eight_bytes)
{
    struct hex_id id = {0};
    hex_write(id.text, (struct bytes){eight_bytes, sizeof id.text / 2});
    return id;
}

struct hex_id view_entry_id(const struct digest *key)
{
    return hex_id_of(key);
}

struct hex_id view_version(int64_t version)
{
    return hex_id_of(&(uint64_t){htobe64((uint64_t)version)});
}

bool view_read_version(struct bytes text, int64_t *out)
{
    int64_t version = (int64_t)strtoull(text.data, NULL, 16);
    if (!bytes_equal(text, bytes_from(view_version(version).text)))
        return false;
    *out = version;
    return true;
}

const char *view_on_lapse(bool holds)
{
    return holds ? "hold" : "retry";
}

static json_t *text_or_null(struct bytes text)
{
    return text.size ? json_from_bytes(text) : json_null();
}

/* A row that a replica of format 1 gave a new life may still have the old one's. */
bool view_has_resolution(const struct claim_entry *entry, const struct label *label)
{
    bool is_stale = label->was_done &&
                    (entry->state != ENTRY_COMPLETED || entry->state_at != label->resolved_at);
    return entry->resolve.present && label->resolved_at && !is_stale;
}

json_t *view_resolution(const struct label *label)
{
    return json_pack("{ss so so so so}", "outcome", label->was_done ? "done" : "not_done", "at",
                     json_instant(label->resolved_at), "by", text_or_null(label->resolver_id),
                     "byName", text_or_null(label->resolver_name), "reason",
                     text_or_null(label->reason));
}

static void add_times(json_t *view, const struct claim_entry *entry, enum claim_state state)
{
    json_object_set_new(view, "claimedAt", json_instant(entry->fence / 1000));
    if (state != STATE_ABSENT)
        json_object_set_new(view, state == STATE_COMPLETED ? "firstAt" : "leaseExpiresAt",
                            json_instant(entry->state_at));
    json_object_set_new(view, "expiresAt",
                        entry->expires_at == INT64_MAX ? json_null()
                                                       : json_instant(entry->expires_at));
}

void view_add_cause(json_t *view, const struct claim_entry *entry, const struct label *label,
                    int64_t now)
{
    enum claim_state state = claim_state_of(entry, now);
    bool has_lapsed = state == STATE_LAPSED || state == STATE_OUTCOME_UNKNOWN;
    bool has_failed = claim_has_failed(entry);
    json_object_set_new(view, "cause",
                        has_lapsed ? json_string(has_failed ? "failed" : "lapsed") : json_null());
    json_object_set_new(view, "error", text_or_null(has_failed ? label->error : NO_BYTES));
}

json_t *view_entry(const struct digest *key, const struct claim_entry *entry,
                   const struct label *label, int64_t now)
{
    enum claim_state state = claim_state_of(entry, now);
    json_t *view =
        json_pack("{so so so ss ss}", "method", json_from_bytes(label->method), "actorId",
                  json_from_bytes(label->actor), "key", json_from_bytes(label->key), "state",
                  claim_state_names[state], "entryId", view_entry_id(key).text);
    if (!entry->expires_at)
        return view;
    bool has_ended = entry->state == ENTRY_COMPLETED || entry->state == ENTRY_VACANT;
    json_object_update_new(
        view,
        json_pack("{sI sI ss so ss}", "fence", (json_int_t)entry->fence, "attempt",
                  (json_int_t)(entry->attempt ? entry->attempt : 1), "onLapse",
                  view_on_lapse(has_ended ? label->holds : claim_is_held_on_lapse(entry)), "holder",
                  text_or_null(label->fence == entry->fence ? label->holder : NO_BYTES), "version",
                  view_version(entry->version).text));
    add_times(view, entry, state);
    view_add_cause(view, entry, label, now);
    json_object_update_new(
        view, json_pack("{sI so}", "replays", (json_int_t)entry->replays, "lastReplayAt",
                        entry->replays ? json_instant(entry->replayed_at) : json_null()));
    if (claim_is_reopened(entry))
        json_object_set_new(view, "reopened", json_true());
    if (view_has_resolution(entry, label))
        json_object_set_new(view, "resolution", view_resolution(label));
    return view;
}

#include "claims/history.h"

#include "claims/view.h"

#include <sys/param.h>

enum {
    FIRST_KEPT = 8,
    LATEST_KEPT = 24,
};

static void set_text(json_t *event, const char *name, struct bytes text)
{
    if (text.size)
        json_object_set_new(event, name, json_from_bytes(text));
}

static json_t *add_event(json_t *history, const char *name, int64_t at, int64_t attempt)
{
    json_t *events = json_object_get(history, "events");
    json_t *event = json_pack("{ss so sI}", "event", name, "at", json_instant(at), "attempt",
                              (json_int_t)MAX(attempt, 1));
    json_array_append_new(events, event);
    if (json_array_size(events) > FIRST_KEPT + LATEST_KEPT) {
        json_array_remove(events, FIRST_KEPT);
        json_object_set_new(history, "omitted",
                            json_integer(json_get_integer(history, "omitted", 0) + 1));
    }
    return event;
}

static json_t *add_holders_event(json_t *history, const char *name, int64_t at,
                                 const struct claim_entry *entry, const struct label *label)
{
    json_t *event = add_event(history, name, at, entry->attempt);
    set_text(event, "holder", label->holder);
    set_text(event, "traceId", label->trace_id);
    return event;
}

static void add_resolve(json_t *history, const struct claim_entry *entry, const struct label *label,
                        struct bytes trace_id)
{
    json_t *event = add_event(history, "resolved", label->resolved_at, entry->attempt);
    json_auto_t *resolution = view_resolution(label);
    json_object_update(event, resolution);
    set_text(event, "traceId", trace_id);
}

/* All that is known of an entry whose label has no history: a first attempt, or one of format 2. */
static json_t *begin(const struct claim_entry *entry, const struct label *label)
{
    json_t *history = json_pack("{s[]}", "events");
    bool is_resolved = view_has_resolution(entry, label);
    bool was_granted_since =
        is_resolved && !label->was_done && label->fence / 1000 >= label->resolved_at;
    if (was_granted_since)
        add_resolve(history, &(struct claim_entry){.attempt = entry->attempt - 1}, label, NO_BYTES);
    if (label->fence && !(is_resolved && label->was_done))
        add_holders_event(history, "granted", label->fence / 1000, entry, label);
    if (is_resolved && !was_granted_since)
        add_resolve(history, entry, label, NO_BYTES);
    return history;
}

static bool has_lapsed(const struct claim_entry *entry, int64_t now)
{
    enum claim_state state = claim_state_of(entry, now);
    return (state == STATE_LAPSED || state == STATE_OUTCOME_UNKNOWN) && !claim_has_failed(entry);
}

static json_t *so_far(const struct claim_entry *entry, const struct label *label, int64_t now)
{
    json_t *history = label->history.size ? json_read(label->history, NULL, NULL) : NULL;
    history = history ? history : begin(entry, label);
    if (has_lapsed(entry, now))
        add_holders_event(history, "lapsed", entry->state_at, entry, label);
    return history;
}

void claim_history_add(struct buffer *out, const struct claim_call *claim)
{
    const struct decision *decision = &claim->decision;
    const struct claim_entry *stored = &claim->stored;
    enum verdict verdict = decision->verdict;
    bool is_plain =
        verdict == VERDICT_RENEWED || verdict == VERDICT_STORED || verdict == VERDICT_IN_PROGRESS;
    if (!decision->continues || claim->request.needs_new_fence || verdict == VERDICT_EXPIRING ||
        (is_plain && !has_lapsed(stored, decision->passed)))
        return;
    json_auto_t *history = so_far(stored, &claim->label, decision->passed);
    const struct label label = claim_call_label(claim);
    const struct claim_entry *entry = &decision->entry;
    if (verdict == VERDICT_RESOLVED)
        add_resolve(history, entry, &label, claim->given.trace_id);
    else if (verdict == VERDICT_FAILED)
        set_text(add_holders_event(history, "failed", decision->now, entry, &label), "error",
                 label.error);
    else if (!is_plain)
        add_holders_event(history, verdict == VERDICT_CLAIMED ? "granted" : "released",
                          decision->now, entry, &label);
    json_write(out, history);
}

void claim_history_show(json_t *view, const struct claim_entry *entry, const struct label *label,
                        int64_t now)
{
    json_auto_t *history = so_far(entry, label, now);
    if (entry->state == ENTRY_COMPLETED && !(label->was_done && view_has_resolution(entry, label)))
        add_holders_event(history, "completed", entry->state_at, entry,
                          label->fence == entry->fence ? label : &(struct label){0});
    json_object_set(view, "history", json_object_get(history, "events"));
    if (json_has(history, "omitted"))
        json_object_set(view, "historyOmitted", json_object_get(history, "omitted"));
}

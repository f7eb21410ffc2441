#include "api/push/events.h"

#include "api/jmap/jmap.h"
#include "api/jmap/read.h"
#include "records/ledger/browse.h"
#include "records/read/snapshot.h"

#include <sys/param.h>

enum {
    TYPES_LIMIT = 1000,
    LONGEST_PING_S = 300, /* The least maximum that the RFC allows. */
};

static bool is_wanted(const json_t *args, const struct kind *kind)
{
    const char *list = json_get_text(args, "types");
    if (!list || !strcmp(list, "*"))
        return true;
    for (size_t size; *(list += strspn(list, ", ")); list += size) {
        size = strcspn(list, ", ");
        if (bytes_equal((struct bytes){list, size}, bytes_from(kind->title)))
            return true;
    }
    return false;
}

/* A client may list the types of other servers too. With none of ours it would wait for ever. */
static void check_types(json_t *args, struct issues *issues)
{
    auto_buffer message = {0};
    buffer_text(&message, "Must be * or a comma-separated list with one of:");
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (is_wanted(args, kinds[i]))
            return;
        buffer_format(&message, " %s%c", kinds[i]->title, i + 1 < KIND_COUNT ? ',' : '.');
    }
    issues_add(issues, "types", "invalid_choice", "%s", message.data);
}

static bool has_changed(struct ledger *ledger, const struct kind *kind, int64_t since)
{
    if (since == snapshot_counter(ledger))
        return false;
    auto_rows first = browse_changes(ledger, kind, since, 1);
    return rows_count(first);
}

static void read_states(struct call *call, struct ledger *ledger)
{
    int64_t counter = snapshot_counter(ledger);
    int64_t since = counter;
    /* After an erasure, a rollback or an id that this account never gave, anything may have
     * changed. */
    bool is_lost = call->id && (!cursor_read_change(bytes_from(call->id), ledger->vault,
                                                    &ledger->account, &since) ||
                                snapshot_place_change(ledger, since) != CHANGE_KNOWN);
    json_t *states = json_object();
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (is_wanted(call->args, kinds[i]) && (is_lost || has_changed(ledger, kinds[i], since)))
            json_object_set_new(states, kinds[i]->title, jmap_state(counter));
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so sI}", "states", states, "counter", (json_int_t)counter));
}

static void write_state(struct buffer *out, const struct call *call, json_t *states)
{
    auto_free char *account_id = jmap_account_id(call_actor(call));
    json_auto_t *change =
        json_pack("{ss s{sO}}", "@type", "StateChange", "changed", account_id, states);
    buffer_text(out, "event: state\ndata: ");
    json_write(out, change);
    buffer_char(out, '\n');
}

struct events_step events_write_step(struct buffer *out, const struct call *call)
{
    json_t *states = json_object_get(call->outcome.data, "states");
    int64_t counter = json_get_integer(call->outcome.data, "counter", 0);
    bool has_news = json_object_size(states);
    if (has_news)
        write_state(out, call, states);
    /* An id alone is no event, but a client keeps it. So one that is cut off before its first event
     * still misses nothing. */
    if (has_news || !call->id) {
        buffer_text(out, "id: ");
        cursor_write_change(out, call_service(call)->vault, &call->account, counter);
        buffer_text(out, "\n\n");
    }
    return (struct events_step){
        counter, MIN(json_get_integer(call->args, "ping", 0), LONGEST_PING_S),
        has_news && json_text_is(json_object_get(call->args, "closeafter"), "state")};
}

void events_write_ping(struct buffer *out, int64_t ping_s)
{
    buffer_format(out, "event: ping\ndata: {\"interval\":%d}\n\n", (int)ping_s);
}

static const struct form form = {
    {FIELDS({"types", &field_label, .max = TYPES_LIMIT, .fallback = "'*'",
             .about = "Type names with commas between, or `*` for all."},
            {"closeafter", &field_choice, .choices = (const char *const[]){"state", "no", NULL},
             .fallback = "'no'", .about = "With `state`, the answer ends after one such event."},
            {"ping", &field_integer, .max = SAFE_INTEGER_MAX, .fallback = "0",
             .about = "Seconds of silence before a `ping` event, cut to 300. 0 for none."})},
    {check_types}};

/* clang-format off */
const struct method events_methods[] = {
    {"jmap.events", SCOPE_READ, &form, .read = read_states, .route = {EVENTS_ROUTE},
     .answers = ANSWERS({200, "Server-sent events.", NULL,
                         "event: state\ndata: {\"@type\":\"StateChange\",\"changed\":"
                         "{\"aYWxpY2U\":{\"Intake\":\"7\"}}}\n"
                         "id: AAAAAAAAAAfSmC0Y1kq3n8Jx5vTzQe4b\n\n", EVENTS_MEDIA})},
    {0},
};
/* clang-format on */

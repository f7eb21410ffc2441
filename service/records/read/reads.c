#include "records/read/reads.h"

#include "records/ledger/browse.h"
#include "records/ledger/history.h"
#include "records/read/snapshot.h"
#include "records/write/single.h"
#include "store/rollback.h"

#include <sys/param.h>

enum {
    DEFAULT_LIMIT = 100,
    SIFTED_ROWS = BATCH_LIMIT, /* How many a page reads in search of what is sealed. */
};

static void refuse_cursor(struct call *call, const char *name)
{
    outcome_refuse_field(&call->outcome, name, "invalid_cursor",
                         "Not a cursor that this route gave for this account.");
}

/* For `limit` of the page's rows. False after failing the call. */
static bool require_room(struct call *call, const struct rows *page, size_t limit)
{
    size_t count = rows_count(page);
    bool has_room = !count || call_has_room_for(call, rows_size(page) / count * MIN(limit, count));
    if (!has_room)
        outcome_fail(&call->outcome, &problem_unavailable);
    return has_room;
}

void reads_one(struct call *call, struct ledger *ledger)
{
    const struct record *record =
        ledger_fetch_record(ledger, call->method->kind, bytes_from(call->id));
    if (!single_require_live(record, &call->outcome))
        return;
    single_show(record, &call->outcome);
    /* The data stays: it is not sent, but a 304's Content-Length must be that of the 200. */
    if (precondition_is_cached(&call->precondition, record->version))
        call->outcome.status = 304;
}

void reads_history(struct call *call, struct ledger *ledger)
{
    struct bytes id = call->id ? bytes_from(call->id) : json_get_bytes(call->args, "id");
    const struct record *record = ledger_fetch_record(ledger, call->method->kind, id);
    if (!record) {
        outcome_fail(&call->outcome, &problem_not_found);
        return;
    }
    auto_rows rows = NULL;
    history_send_read(ledger, record, &rows);
    db_sync(ledger->db);
    if (!require_room(call, rows, HISTORY_LIMIT))
        return;
    json_t *versions = history_open(ledger, rows);
    json_array_insert_new(versions, 0, history_present_version(record));
    outcome_succeed(&call->outcome, 200, json_pack("{so}", "versions", versions));
}

/* The source that a list is to be sifted for, or NULL. */
static const json_t *sifted_source(const struct call *call)
{
    const char *own_name = call->method->kind->source_field;
    if (json_has(call->args, "externalId"))
        return NULL;
    if (json_has(call->args, own_name))
        return json_object_get(call->args, own_name);
    return json_has(call->args, "source") ? json_object_get(call->args, "source") : NULL;
}

static bool asks_for_content(const struct call *call)
{
    for (const struct field *field = call->method->kind->sifted; field && field->name; field++)
        if (json_has(call->args, field->name))
            return true;
    return false;
}

static bool passes_sieve(const struct call *call, const json_t *shown)
{
    const struct kind *kind = call->method->kind;
    const json_t *source = sifted_source(call);
    for (const struct field *field = kind->sifted; field && field->name; field++)
        if (json_has(call->args, field->name) &&
            !json_equal(json_object_get(call->args, field->name),
                        json_object_get(shown, field->name)))
            return false;
    return !source || json_equal(source, json_object_get(shown, kind->source_field));
}

void reads_list(struct call *call, struct ledger *ledger)
{
    size_t limit = (size_t)json_get_integer(call->args, "limit", DEFAULT_LIMIT);
    struct bytes cursor = json_get_bytes(call->args, "cursor");
    struct position after;
    if (cursor.size && !cursor_read_position(cursor, &after)) {
        refuse_cursor(call, "cursor");
        return;
    }
    const struct kind *kind = call->method->kind;
    size_t most = sifted_source(call) || asks_for_content(call) ? SIFTED_ROWS : limit;
    auto_rows rows =
        browse_list(ledger, &(struct listing){kind, call->args, cursor.size ? &after : NULL, 0,
                                              (int64_t)most + 1});
    if (!require_room(call, rows, limit))
        return;
    json_t *records = json_array();
    size_t row = 0;
    for (; row < rows_count(rows) && row < most && json_array_size(records) < limit; row++) {
        struct record *record = ledger_read_row(ledger, rows, row);
        json_auto_t *shown = record ? record_present(record) : NULL;
        if (shown && passes_sieve(call, shown))
            json_array_append(records, shown);
        else if (record)
            ledger_drop(ledger, record);
    }
    auto_buffer next = {0};
    if (row < rows_count(rows)) {
        struct position last = browse_position(rows, row - 1);
        cursor_write_position(&next, &last);
    }
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so ss?}", "records", records, "cursor", next.data));
}

static json_t *change_of(const struct record *record)
{
    json_t *shown = record_present(record);
    /* Its doses outlast it, and a new device has no other way to name them. */
    if (record_is_deleted(record) && record->kind->reference && record_name(record).data)
        json_object_set_new(shown, record->kind->reference->name_member,
                            json_from_bytes(record_name(record)));
    return json_pack("{ss so sb sO* so}", "kind", record->kind->name, "id",
                     record_id_json(&record->id), "deleted", record_is_deleted(record),
                     "mergedInto", json_object_get(shown, "mergedInto"), "record", shown);
}

static bool starts_now(const struct call *call)
{
    return json_text_is(json_object_get(call->args, "since"), "now");
}

/* False after failing the call. */
static bool require_known(struct call *call, struct ledger *ledger, int64_t change)
{
    enum change_standing standing = snapshot_place_change(ledger, change);
    if (standing == CHANGE_KNOWN || db_failure(ledger->db))
        return true;
    /* Only we can have signed the cursor, so the database has had that change. */
    if (standing == CHANGE_AHEAD)
        rollback_report(ledger->db);
    if (standing == CHANGE_ERASED)
        outcome_fail(&call->outcome, &problem_cursor_expired);
    else
        outcome_explain(&call->outcome, &problem_cursor_expired,
                        "The database has lost changes that this cursor has seen. Keep local data, "
                        "start again without a cursor, and send again what is missing.");
    call->outcome.details =
        json_pack("{ss}", "reason", standing == CHANGE_ERASED ? "erased" : "rolled_back");
    return false;
}

void reads_feed(struct call *call, struct ledger *ledger)
{
    size_t limit = (size_t)json_get_integer(call->args, "limit", DEFAULT_LIMIT);
    struct bytes cursor = starts_now(call) ? NO_BYTES : json_get_bytes(call->args, "since");
    int64_t reached = starts_now(call) ? snapshot_counter(ledger) : 0;
    if (cursor.size && !cursor_read_change(cursor, ledger->vault, &ledger->account, &reached)) {
        refuse_cursor(call, "since");
        return;
    }
    if (cursor.size && !require_known(call, ledger, reached))
        return;
    auto_rows rows = browse_changes(ledger, NULL, reached, (int64_t)limit + 1);
    if (!require_room(call, rows, limit))
        return;
    json_t *changes = json_array();
    for (size_t row = 0; row < rows_count(rows) && row < limit; row++) {
        const struct record *record = ledger_read_row(ledger, rows, row);
        if (!record)
            break;
        reached = record->change;
        json_array_append_new(changes, change_of(record));
    }
    bool more = rows_count(rows) > limit;
    auto_buffer next = {0};
    cursor_write_change(&next, ledger->vault, &ledger->account,
                        more ? reached : snapshot_counter(ledger));
    outcome_succeed(
        &call->outcome, 200,
        json_pack("{so ss sb}", "changes", changes, "cursor", next.data, "hasMore", more));
}

int64_t reads_feed_patience(const struct call *call, int64_t *counter)
{
    const json_t *page = call->outcome.data;
    bool is_empty = call->method->read == reads_feed && !call->outcome.problem &&
                    !starts_now(call) && !json_array_size(json_object_get(page, "changes")) &&
                    cursor_read_change(json_get_bytes(page, "cursor"), call_service(call)->vault,
                                       &call->account, counter);
    return is_empty ? json_get_integer(call->args, "waitMs", 0) : 0;
}

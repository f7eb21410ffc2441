#include "api/jmap/read.h"

#include "records/forms.h"
#include "records/ledger/browse.h"
#include "records/read/snapshot.h"

#include <sys/param.h>

json_t *jmap_state(int64_t counter)
{
    return json_sprintf("%lld", (long long)counter);
}

bool jmap_is_property(const struct kind *kind, const char *name)
{
    static const char *const common[] = {"id",         "externalId", "idempotencyKey", "revision",
                                         "version",    "createdAt",  "updatedAt",      "createdBy",
                                         "mergedFrom", "updatedBy"};
    for (size_t i = 0; i < COUNT(common); i++)
        if (!strcmp(name, common[i]))
            return true;
    if ((kind->parent && !strcmp(name, DOSE_STRENGTH_FIELD)) ||
        (kind->reference && !strcmp(name, EARLIER_STRENGTHS_FIELD)))
        return true;
    return !strcmp(name, kind->source_field) || form_find(&forms_of(kind)->patch, name);
}

bool jmap_is_date(const struct kind *kind, const char *name)
{
    const struct field *field = form_find(&forms_of(kind)->patch, name);
    if (field)
        return field->type == &field_instant;
    return !strcmp(name, "createdAt") || !strcmp(name, "updatedAt");
}

static json_t *chosen(const struct record *record, const json_t *properties)
{
    json_auto_t *whole = record_present(record);
    if (!properties)
        return json_incref(whole);
    json_t *part = json_object();
    json_copy_member(part, whole, "id");
    for (size_t i = 0; i < json_array_size(properties); i++) {
        const char *name = json_string_value(json_array_get(properties, i));
        json_t *value = json_object_get(whole, name);
        json_object_set(part, name, value ? value : json_null());
    }
    return part;
}

static json_t *ids_of(const struct rows *rows, bool reversed)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < rows_count(rows); i++) {
        struct position position = browse_position(rows, reversed ? rows_count(rows) - 1 - i : i);
        json_array_append_new(ids, record_id_json(&position.id));
    }
    return ids;
}

void jmap_get(struct call *call, struct ledger *ledger)
{
    const struct kind *kind = call->method->kind;
    const json_t *properties = json_object_get(call->args, "properties");
    size_t index;
    json_t *item;
    json_array_foreach(properties, index, item) {
        if (!jmap_is_property(kind, json_string_value(item))) {
            outcome_refuse_field(&call->outcome, "properties", "unknown_field",
                                 "Names an unknown property.");
            return;
        }
    }
    json_auto_t *ids = json_incref(json_object_get(call->args, "ids"));
    if (!ids) {
        auto_rows all = browse_list(ledger, &(struct listing){kind, .limit = BATCH_LIMIT + 1});
        ids = ids_of(all, false);
    }
    if (json_array_size(ids) > BATCH_LIMIT) {
        outcome_refuse_field(&call->outcome, "ids", "too_long",
                             "There are too many records. Query for their ids.");
        return;
    }
    json_array_foreach(ids, index, item)
        ledger_want_id(ledger, json_text(item));
    ledger->payer = call;
    ledger_fetch(ledger);

    json_auto_t *seen = json_object();
    json_t *list = json_array();
    json_t *missing = json_array();
    json_auto_t *deleted_names = json_object();
    json_array_foreach(ids, index, item) {
        if (json_object_get(seen, json_string_value(item)))
            continue;
        json_object_set(seen, json_string_value(item), json_true());
        const struct record *record = ledger_record(ledger, kind, json_text(item));
        if (record && !record_is_deleted(record))
            json_array_append_new(list, chosen(record, properties));
        else
            json_array_append(missing, item);
        /* Its doses outlast a medication, and need its name. */
        if (record && !record_content(record) && record_name(record).data)
            json_object_set_new(deleted_names, json_string_value(item),
                                json_from_bytes(record_name(record)));
    }
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so so so sO*}", "state", jmap_state(snapshot_counter(ledger)),
                              "list", list, "notFound", missing, "deletedNames",
                              json_object_size(deleted_names) ? deleted_names : NULL));
}

/* Lists have one order, by time, and it runs either way. */
static bool read_sort(struct call *call, bool *ascending)
{
    const json_t *sort = json_object_get(call->args, "sort");
    const json_t *first = json_array_get(sort, 0);
    const char *time_field = call->method->kind->time_field;
    *ascending = first && !json_is_false(json_object_get(first, "isAscending"));
    if (!first || (json_array_size(sort) == 1 &&
                   json_text_is(json_object_get(first, "property"), time_field)))
        return true;
    auto_free char *message = memory_format("Only %s can be sorted by.", time_field);
    outcome_refuse_field(&call->outcome, "sort", "unsupported_sort", message);
    return false;
}

void jmap_query(struct call *call, struct ledger *ledger)
{
    const json_t *args = call->args;
    bool ascending;
    if (!read_sort(call, &ascending))
        return;
    int64_t asked = json_get_integer(args, "limit", INT64_MAX);
    int64_t position = json_get_integer(args, "position", 0);
    struct bytes anchor = json_get_bytes(args, "anchor");
    struct listing listing = {call->method->kind, json_object_get(args, "filter"),
                              .limit = MIN(asked, BATCH_LIMIT)};
    int64_t total = 0;
    int64_t anchor_index = -1;
    if (ascending || anchor.data || position < 0 || json_get_flag(args, "calculateTotal"))
        total = browse_count(ledger, &listing, ledger_fetch_record(ledger, listing.kind, anchor),
                             &anchor_index);
    if (anchor.data && anchor_index < 0) {
        outcome_refuse_field(&call->outcome, "anchor", "anchor_not_found",
                             "Is not among the results.");
        return;
    }
    if (anchor.data)
        position = (ascending ? total - 1 - anchor_index : anchor_index) +
                   json_get_integer(args, "anchorOffset", 0);
    else if (position < 0)
        position += total;
    listing.offset = position = MAX(position, 0);
    if (ascending) {
        listing.limit = MAX(MIN(listing.limit, total - position), 0);
        listing.offset = MAX(total - position - listing.limit, 0);
    }
    auto_rows rows = browse_list(ledger, &listing);
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so sb sI so so* so*}", "queryState",
                              jmap_state(snapshot_counter(ledger)), "canCalculateChanges", false,
                              "position", (json_int_t)position, "ids", ids_of(rows, ascending),
                              "total",
                              json_get_flag(args, "calculateTotal") ? json_integer(total) : NULL,
                              "limit", asked > BATCH_LIMIT ? json_integer(BATCH_LIMIT) : NULL));
}

void jmap_changes(struct call *call, struct ledger *ledger)
{
    json_t *given = json_object_get(call->args, "sinceState");
    int64_t since = strtoll(json_string_value(given), NULL, 10);
    json_auto_t *understood = jmap_state(since);
    int64_t reached = snapshot_counter(ledger);
    if (!json_equal(given, understood) || snapshot_place_change(ledger, since) != CHANGE_KNOWN) {
        outcome_explain(&call->outcome, &problem_cursor_expired,
                        "The account does not know that state.");
        return;
    }
    int64_t limit = MIN(json_get_integer(call->args, "maxChanges", BATCH_LIMIT), BATCH_LIMIT);
    json_t *data = browse_changed_ids(ledger, call->method->kind, since, limit, &reached);
    json_object_update_new(data, json_pack("{sO so sb}", "oldState", given, "newState",
                                           jmap_state(reached), "hasMoreChanges",
                                           reached != snapshot_counter(ledger)));
    outcome_succeed(&call->outcome, 200, data);
}

#include "records/ledger/browse.h"

#include "base/instant.h"
#include "records/ledger/merge.h"
#include "records/ledger/row.h"

/* Where the subject is part of an identity and the filter has none, it may be any that is in use.
 */
static void want_identities(struct ledger *ledger, const struct listing *listing, struct list *out)
{
    const struct kind *kind = listing->kind;
    json_auto_t *identity = json_copy((json_t *)listing->filter);
    if (json_has(identity, "source"))
        json_object_set(identity, kind->source_field, json_object_get(identity, "source"));
    if (!kind->identity_field || json_has(identity, kind->identity_field)) {
        list_add(out, ledger_want_external(ledger, kind, identity));
        return;
    }
    auto_rows samples =
        db_run(ledger->db, &sql_record_of_each_subject,
               PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(kind->id)));
    for (size_t row = 0; row < rows_count(samples); row++) {
        const struct record *sample = ledger_read_row(ledger, samples, row);
        json_copy_member(identity, sample ? sample->content : NULL, kind->identity_field);
        list_add(out, ledger_want_external(ledger, kind, identity));
    }
}

/* An identity finds what a retry under it would carry: the survivor, if it was merged. */
static struct rows *list_by_identity(struct ledger *ledger, const struct listing *listing,
                                     struct params bounds)
{
    struct list bindings = {0};
    want_identities(ledger, listing, &bindings);
    ledger_fetch(ledger);
    struct columns ids = {0};
    for (size_t i = 0; i < bindings.count; i++) {
        const struct binding *binding = bindings.items[i];
        if (binding && binding->record && record_content(binding->record))
            columns_add(&ids, PARAMS(param_uuid(&merge_survivor(ledger, binding->record)->id)));
    }
    struct rows *rows =
        ids.rows ? db_run(ledger->db, &sql_record_page_of_ids, columns_params(&ids, bounds)) : NULL;
    columns_free(&ids);
    list_free(&bindings);
    return rows;
}

struct rows *browse_list(struct ledger *ledger, const struct listing *listing)
{
    auto_buffer subject = {0};
    row_subject(ledger->vault, &ledger->account, listing->kind, listing->filter, &subject);
    struct position end = {json_get_instant(listing->filter, "to", INSTANT_MAX + 1)};
    if (listing->after && listing->after->at < end.at)
        end = *listing->after;
    const struct param values[] = {
        param_bytes(BYTES_OF(ledger->account)),
        param_integer(listing->kind->id),
        param_integer(json_get_instant(listing->filter, "from", INSTANT_MIN)),
        param_integer(end.at),
        param_uuid(&end.id),
        param_integer(listing->offset),
        param_integer(listing->limit),
        param_bytes(buffer_bytes(&subject))};
    if (json_has(listing->filter, "externalId"))
        return list_by_identity(ledger, listing, (struct params){values, COUNT(values)});
    return db_run(ledger->db, subject.data ? &sql_record_page_of_subject : &sql_record_page,
                  (struct params){values, COUNT(values) - !subject.data});
}

struct position browse_position(const struct rows *list, size_t row)
{
    struct position position = {rows_integer(list, row, LISTED_ROW_AT)};
    rows_copy(list, row, LISTED_ROW_ID, &position.id, sizeof position.id);
    return position;
}

static int64_t count_by_identity(struct ledger *ledger, const struct listing *listing,
                                 const struct record *anchor, int64_t *anchor_index)
{
    auto_rows rows =
        browse_list(ledger, &(struct listing){listing->kind, listing->filter, .limit = INT32_MAX});
    *anchor_index = -1;
    for (size_t row = 0; anchor && row < rows_count(rows); row++)
        if (bytes_equal(rows_bytes(rows, row, LISTED_ROW_ID), BYTES_OF(anchor->id)))
            *anchor_index = (int64_t)row;
    return (int64_t)rows_count(rows);
}

int64_t browse_count(struct ledger *ledger, const struct listing *listing,
                     const struct record *anchor, int64_t *anchor_index)
{
    if (json_has(listing->filter, "externalId"))
        return count_by_identity(ledger, listing, anchor, anchor_index);
    auto_buffer subject = {0};
    row_subject(ledger->vault, &ledger->account, listing->kind, listing->filter, &subject);
    struct position place = {0};
    if (anchor && !record_is_deleted(anchor))
        place = (struct position){record_time(anchor), anchor->id};
    auto_rows counts =
        db_run(ledger->db, &sql_record_count,
               PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(listing->kind->id),
                      param_integer(json_get_instant(listing->filter, "from", INSTANT_MIN)),
                      param_integer(json_get_instant(listing->filter, "to", INSTANT_MAX + 1)),
                      param_integer(place.at), param_uuid(&place.id),
                      param_bytes(buffer_bytes(&subject))));
    *anchor_index = rows_integer(counts, 0, COUNT_ROW_HAS_ANCHOR)
                        ? rows_integer(counts, 0, COUNT_ROW_BEFORE_ANCHOR)
                        : -1;
    return rows_integer(counts, 0, COUNT_ROW_TOTAL);
}

struct rows *browse_changes(struct ledger *ledger, const struct kind *kind, int64_t since,
                            int64_t limit)
{
    const struct param values[] = {param_bytes(BYTES_OF(ledger->account)), param_integer(since),
                                   param_integer(limit), param_integer(kind ? kind->id : 0)};
    return db_run(ledger->db, kind ? &sql_record_changes_of_kind : &sql_record_changes,
                  (struct params){values, COUNT(values) - !kind});
}

json_t *browse_changed_ids(struct ledger *ledger, const struct kind *kind, int64_t since,
                           int64_t limit, int64_t *reached)
{
    auto_rows rows = db_run(ledger->db, &sql_record_news,
                            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(since),
                                   param_integer(kind->id), param_integer(limit + 1)));
    json_t *ids = json_pack("{s[] s[] s[]}", "created", "updated", "destroyed");
    for (size_t row = 0; row < rows_count(rows) && row < (size_t)limit; row++) {
        struct uuid id = {0};
        rows_copy(rows, row, NEWS_ROW_ID, &id, sizeof id);
        bool is_new = rows_integer(rows, row, NEWS_ROW_IS_NEW);
        bool is_deleted = rows_integer(rows, row, NEWS_ROW_IS_DELETED);
        const char *list = is_new ? "created" : "updated";
        if (!is_new || !is_deleted)
            json_array_append_new(json_object_get(ids, is_deleted ? "destroyed" : list),
                                  record_id_json(&id));
    }
    if (rows_count(rows) > (size_t)limit)
        *reached = rows_integer(rows, (size_t)limit - 1, NEWS_ROW_NEWS);
    return ids;
}

#include "records/browse.h"

#include "base/instant.h"

enum {
    LIST_TIME_COLUMN = 6
};

/* A medicationId that is no record id still filters: it matches nothing. */
static void subject_of(const struct ledger *ledger, const json_t *filter, struct buffer *out)
{
    ledger_subject(ledger, filter, out);
    if (json_object_get(filter, "medicationId"))
        buffer_extend(out, 0);
}

struct rows *browse_list(struct ledger *ledger, const struct listing *listing)
{
    auto_buffer subject = {0};
    subject_of(ledger, listing->filter, &subject);
    struct position end = {json_get_instant(listing->filter, "to", INSTANT_MAX + 1)};
    if (listing->after && listing->after->at < end.at)
        end = *listing->after;
    return db_run(ledger->db, subject.data ? &sql_record_page_of_subject : &sql_record_page,
                  PARAMS(param_bytes(BYTES_OF(ledger->account)),
                         subject.data ? param_bytes(buffer_bytes(&subject))
                                      : param_integer(listing->kind->id),
                         param_integer(json_get_instant(listing->filter, "from", INSTANT_MIN)),
                         param_integer(end.at), param_uuid(&end.id), param_integer(listing->offset),
                         param_integer(listing->limit)));
}

struct position browse_position(const struct rows *list, size_t row)
{
    struct position position = {rows_integer(list, row, LIST_TIME_COLUMN)};
    rows_copy(list, row, 0, &position.id, sizeof position.id);
    return position;
}

int64_t browse_count(struct ledger *ledger, const struct listing *listing,
                     const struct record *anchor, int64_t *anchor_index)
{
    auto_buffer subject = {0};
    subject_of(ledger, listing->filter, &subject);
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
    *anchor_index = rows_integer(counts, 0, 2) ? rows_integer(counts, 0, 1) : -1;
    return rows_integer(counts, 0, 0);
}

struct rows *browse_changes(struct ledger *ledger, int64_t since, int64_t limit)
{
    return db_run(
        ledger->db, &sql_record_changes,
        PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(since), param_integer(limit)));
}

json_t *browse_changed_ids(struct ledger *ledger, const struct kind *kind, int64_t since,
                           int64_t limit, int64_t *reached)
{
    auto_rows rows = db_run(ledger->db, &sql_record_changes_of_kind,
                            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(since),
                                   param_integer(kind->id), param_integer(limit + 1)));
    json_t *ids = json_pack("{s[] s[] s[]}", "created", "updated", "destroyed");
    for (size_t row = 0; row < rows_count(rows) && row < (size_t)limit; row++) {
        struct uuid id = {0};
        rows_copy(rows, row, 0, &id, sizeof id);
        bool is_new = rows_integer(rows, row, 1);
        bool is_deleted = rows_integer(rows, row, 2);
        const char *list = is_new ? "created" : "updated";
        if (!is_new || !is_deleted)
            json_array_append_new(json_object_get(ids, is_deleted ? "destroyed" : list),
                                  record_id_json(&id));
    }
    if (rows_count(rows) > (size_t)limit)
        *reached = rows_integer(rows, (size_t)limit - 1, 3);
    return ids;
}

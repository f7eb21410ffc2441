#include "records/ledger/row.h"

#include "records/ledger/disagreement_index.h"

struct record *row_open(struct vault *vault, const struct digest *account, const struct rows *rows,
                        size_t row)
{
    struct uuid id = {0};
    rows_copy(rows, row, RECORD_ROW_ID, &id, sizeof id);
    struct cell_place place = {SEALED_RECORD, BYTES_OF(*account), BYTES_OF(id),
                               rows_bytes(rows, row, RECORD_ROW_CONTENT_HASH)};
    auto_buffer plain = {0};
    if (!vault_open(vault, &place, rows_bytes(rows, row, RECORD_ROW_CELL), &plain))
        return NULL;
    json_auto_t *stored = json_read(buffer_bytes(&plain), &json_record_slices, NULL);
    struct record *record =
        record_from_stored(kind_by_id(rows_integer(rows, row, RECORD_ROW_KIND)), &id, stored);
    if (record) {
        record->born = rows_integer(rows, row, RECORD_ROW_BORN);
        record->change = rows_integer(rows, row, RECORD_ROW_CHANGE);
        record->first_born = json_get_integer(stored, "firstBorn", 0);
    }
    return record;
}

void row_subject(const struct vault *vault, const struct digest *account, const struct kind *kind,
                 const json_t *content, struct buffer *out)
{
    struct bytes text = kind->subject ? json_get_bytes(content, kind->subject->name) : NO_BYTES;
    struct uuid parent;
    if (!text.data)
        return;
    if (kind->subject_label) {
        struct digest hash = VAULT_HASH(vault, kind->subject_label, BYTES_OF(*account), text);
        buffer_add(out, BYTES_OF(hash));
    } else {
        buffer_add(out, uuid_read(text, &parent) ? BYTES_OF(parent) : bytes_from(""));
    }
}

/* Of a live record's source and of the content that it last sent. */
static struct digest hash_content(const struct vault *vault, const struct digest *account,
                                  const struct record *record)
{
    auto_buffer content = {0};
    json_write_canonical(&content, record->accepted);
    return VAULT_HASH(vault, "content", BYTES_OF(*account), json_text(record->source),
                      buffer_bytes(&content));
}

void row_write(struct db *db, struct vault *vault, const struct digest *account,
               struct record *record, struct outline *outline, struct columns *inserts)
{
    const struct kind *kind = record->kind;
    bool live = !record_is_deleted(record);
    struct occurrence occurrence =
        live && kind->occurrence ? kind->occurrence(record->content) : (struct occurrence){0};
    record->content_hash = live ? hash_content(vault, account, record) : (struct digest){0};
    auto_buffer subject = {0};
    row_subject(vault, account, kind, record->content, &subject);

    struct cell_place place = {SEALED_RECORD, BYTES_OF(*account), BYTES_OF(record->id),
                               live ? BYTES_OF(record->content_hash) : NO_BYTES};
    json_auto_t *stored = record_to_stored(record);
    if (record->first_born)
        json_object_set_new_nocheck(stored, "firstBorn", json_integer(record->first_born));
    auto_buffer plain = {0};
    auto_buffer cell = {0};
    json_write(&plain, stored);
    vault_seal(vault, &place, buffer_bytes(&plain), &cell);

    int64_t at = live ? record_time(record) : 0;
    outline_add_row(
        outline,
        &(struct outlined_row){record->born,
                               buffer_bytes(&subject),
                               place.fingerprint,
                               {live ? &at : NULL, occurrence.has_slot ? &occurrence.slot : NULL}});
    const struct param values[] = {
        param_bytes(place.owner),
        param_uuid(&record->id),
        param_integer(record->born),
        param_integer(record->change),
        param_integer_or_null(live, at),
        param_integer_or_null(occurrence.has_slot, occurrence.slot),
        param_integer(kind->id),
        param_integer(occurrence.happened),
        param_bytes(buffer_bytes(&subject)),
        param_bytes(place.fingerprint),
        param_bytes(buffer_bytes(&cell)),
    };
    if (record->imported)
        disagreements_index(db, account, record);
    if (record->is_new)
        columns_add(inserts, (struct params){values, COUNT(values)});
    else
        db_send(db, &sql_record_update, (struct params){values, COUNT(values)}, NULL);
}

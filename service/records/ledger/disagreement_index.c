#include "records/ledger/disagreement_index.h"

struct rows *disagreements_walk(struct ledger *ledger, const struct uuid *before, size_t limit)
{
    struct rows *rows = db_run(ledger->db, &sql_disagreement_walk,
                               PARAMS(param_bytes(BYTES_OF(ledger->account)), param_uuid(before),
                                      param_integer((int64_t)limit)));
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct uuid id = {0};
        rows_copy(rows, row, DISPUTED_ROW_RECORD, &id, sizeof id);
        ledger_want_id(ledger, bytes_from(uuid_format(&id).text));
    }
    if (rows_count(rows))
        ledger_fetch(ledger);
    return rows;
}

json_t *disagreements_of(const struct record *record)
{
    return json_object_get(record->imported, "disagreements");
}

void disagreements_index(struct db *db, const struct digest *account, const struct record *record)
{
    const json_t *notes = disagreements_of(record);
    if (notes)
        db_send(db, json_array_size(notes) ? &sql_disagreement_insert : &sql_disagreement_delete,
                PARAMS(param_bytes(BYTES_OF(*account)), param_uuid(&record->id)), NULL);
}

void disagreements_erase(struct ledger *ledger)
{
    struct params account = PARAMS(param_bytes(BYTES_OF(ledger->account)));
    db_send(ledger->db, &sql_disagreement_erase, account, NULL);
    db_send(ledger->db, &sql_import_erase, account, NULL);
}

#include "records/ledger/dismissals.h"

void dismissals_add(struct ledger *ledger, const struct uuid *id, const struct uuid *mark)
{
    db_send(ledger->db, &sql_dismissal_add,
            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_uuid(id),
                   param_bytes(BYTES_OF(*mark)),
                   param_integer(DISMISSALS_LIMIT * (int64_t)sizeof *mark)),
            NULL);
}

struct rows *dismissals_find(struct ledger *ledger, const struct uuid *ids, size_t count)
{
    auto_columns wanted = {0};
    for (size_t place = 0; place < count; place++)
        columns_add(&wanted, PARAMS(param_integer((int64_t)place), param_uuid(&ids[place])));
    if (!count)
        return NULL;
    return db_run(ledger->db, &sql_dismissal_find,
                  columns_params(&wanted, PARAMS(param_bytes(BYTES_OF(ledger->account)))));
}

bool dismissals_overlap(struct bytes left, struct bytes right)
{
    for (size_t at = 0; right.size && at + sizeof(struct uuid) <= left.size;
         at += sizeof(struct uuid))
        if (memmem(right.data, right.size, left.data + at, sizeof(struct uuid)))
            return true;
    return false;
}

void dismissals_back_up(json_t *line, struct bytes marks)
{
    if (!marks.size)
        return;
    json_t *list = json_array();
    for (size_t at = 0; at + sizeof(struct uuid) <= marks.size; at += sizeof(struct uuid))
        json_array_append_new(list, record_id_json((const struct uuid *)(marks.data + at)));
    json_object_set_new(line, "dismissals", list);
}

bool dismissals_restore(struct ledger *ledger, const struct record *record, const json_t *marks)
{
    if (json_array_size(marks))
        ledgers_flush((struct ledgers){ledger, 1});
    for (size_t i = 0; i < json_array_size(marks); i++) {
        struct uuid mark;
        if (!uuid_read(json_text(json_array_get(marks, i)), &mark))
            return false;
        dismissals_add(ledger, &record->id, &mark);
    }
    return true;
}

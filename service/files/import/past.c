#include "files/import/past.h"

enum {
    DEFAULT_LIMIT = 100
};

void past_add(struct ledger *ledger, const struct uuid *id, int64_t began, int64_t written,
              enum date_order order)
{
    db_send(ledger->db, &sql_import_insert,
            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_uuid(id),
                   param_integer(ledger->now), param_integer(began), param_integer(ledger->counter),
                   param_integer(order), param_integer(written)),
            NULL);
}

struct rows *past_read(struct ledger *ledger)
{
    return db_run(ledger->db, &sql_import_all, PARAMS(param_bytes(BYTES_OF(ledger->account))));
}

enum date_order past_date_order(const struct rows *past, int64_t born)
{
    size_t low = 0;
    for (size_t high = rows_count(past); low < high;) {
        size_t middle = (low + high) / 2;
        if (rows_integer(past, middle, IMPORT_ROW_ENDED) < born)
            low = middle + 1;
        else
            high = middle;
    }
    return born > rows_integer(past, low, IMPORT_ROW_BEGAN)
               ? (enum date_order)rows_integer(past, low, IMPORT_ROW_DATE_ORDER)
               : ORDER_UNKNOWN;
}

bool past_precedes(const struct rows *past, int64_t born)
{
    return !rows_count(past) || born <= rows_integer(past, 0, IMPORT_ROW_BEGAN);
}

const struct form past_list_form = {{FIELDS(
    {"limit", &field_integer, .min = 1, .max = BATCH_LIMIT, .fallback = "100"},
    {"cursor", &field_text, .max = IDENTIFIER_LIMIT, .about = "The cursor of the page before."})}};

static json_t *present(const struct rows *rows, size_t row)
{
    struct uuid id = {0};
    rows_copy(rows, row, IMPORT_ROW_ID, &id, sizeof id);
    return json_pack("{so so sI sb}", "id", record_id_json(&id), "createdAt",
                     json_instant(rows_integer(rows, row, IMPORT_ROW_CREATED_AT)), "written",
                     (json_int_t)rows_integer(rows, row, IMPORT_ROW_WRITTEN), "undone",
                     rows_bytes(rows, row, IMPORT_ROW_UNDO_BEGAN).data != NULL);
}

void past_list(struct call *call, struct ledger *ledger)
{
    struct uuid before;
    memset(&before, 0xff, sizeof before);
    struct bytes cursor = json_get_bytes(call->args, "cursor");
    if (cursor.size && !uuid_read(cursor, &before)) {
        outcome_refuse_field(&call->outcome, "cursor", "invalid_cursor",
                             "Not a cursor that this route gave.");
        return;
    }
    size_t limit = (size_t)json_get_integer(call->args, "limit", DEFAULT_LIMIT);
    auto_rows rows = db_run(ledger->db, &sql_import_list,
                            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_uuid(&before),
                                   param_integer((int64_t)limit + 1)));
    json_t *imports = json_array();
    for (size_t row = 0; row < rows_count(rows) && row < limit; row++)
        json_array_append_new(imports, present(rows, row));
    json_t *last = json_object_get(json_array_get(imports, limit - 1), "id");
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so sO?}", "imports", imports, "cursor",
                              rows_count(rows) > limit ? last : NULL));
}

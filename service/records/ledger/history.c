#include "records/ledger/history.h"

#include <endian.h>

enum {
    LATEST_ROWS = HISTORY_LIMIT - 2 /* Neither the first version nor the present one. */
};

/* The column `version`. */
struct version_key {
    struct uuid record;
    uint64_t big_endian;
};

/* A row that waits for the next flush. */
struct past_version {
    struct version_key key;
    struct buffer label;
    struct buffer cell;
    bool wipes_earlier;
};

static struct version_key key_of(const struct uuid *record, int64_t version)
{
    return (struct version_key){*record, htobe64((uint64_t)version)};
}

static json_t *label_of(const struct record *record)
{
    json_t *by = record->updated_by;
    if (!by && record->version == 1)
        by = record->created_by;
    return json_pack("{sI ss so sO? sO?}", "version", (json_int_t)record->version, "action",
                     action_names[record->action], "at", json_instant(record->updated_at), "by", by,
                     "byName", record->updated_by_name);
}

json_t *history_present_version(const struct record *record)
{
    json_t *version = label_of(record);
    json_t *shown = record_present_version(record);
    json_object_set_new(version, "record", shown ? shown : json_null());
    return version;
}

static void seal(struct vault *vault, const struct cell_place *place, const json_t *value,
                 struct buffer *out)
{
    auto_buffer plain = {0};
    json_write(&plain, value);
    vault_seal(vault, place, buffer_bytes(&plain), out);
}

static struct past_version *add_row(struct ledger *ledger, const struct uuid *id,
                                    const json_t *label, const json_t *shown)
{
    struct past_version *row = memory_zeroed(1, sizeof *row);
    row->key = key_of(id, json_get_integer(label, "version", 0));
    struct cell_place place = {SEALED_HISTORY, BYTES_OF(ledger->account), BYTES_OF(row->key)};
    struct cell_place label_place = cell_place_beside(&place);
    seal(ledger->vault, &label_place, label, &row->label);
    if (json_is_object(shown))
        seal(ledger->vault, &place, shown, &row->cell);
    list_add(&ledger->past, row);
    return row;
}

void history_note(struct ledger *ledger, const struct record *record)
{
    bool is_wiped = !record_content(record);
    json_auto_t *label = label_of(record);
    json_auto_t *shown = is_wiped ? NULL : record_present_version(record);
    add_row(ledger, &record->id, label, shown)->wipes_earlier = is_wiped && record->version > 1;
}

void history_add(struct ledger *ledger, const struct record *record, const json_t *version)
{
    json_auto_t *label = json_object();
    static const char *const members[] = {"version", "action", "at", "by", "byName"};
    for (size_t i = 0; i < COUNT(members); i++) {
        json_t *value = json_object_get(version, members[i]);
        json_object_set(label, members[i], value ? value : json_null());
    }
    add_row(ledger, &record->id, label,
            record_content(record) ? json_object_get(version, "record") : NULL);
}

void history_gather(struct ledger *ledger, struct columns *inserts)
{
    for (size_t i = 0; i < ledger->past.count; i++) {
        const struct past_version *row = ledger->past.items[i];
        columns_add(inserts,
                    PARAMS(param_bytes(BYTES_OF(ledger->account)), param_bytes(BYTES_OF(row->key)),
                           param_bytes(buffer_bytes(&row->label)),
                           param_bytes(buffer_bytes(&row->cell))));
    }
}

/* For the record's versions up to and including that one. */
static void send_range(struct ledger *ledger, const struct query *query, const struct uuid *id,
                       int64_t last, struct rows **rows)
{
    struct version_key from = key_of(id, 0);
    struct version_key to = key_of(id, last);
    db_send(ledger->db, query,
            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_bytes(BYTES_OF(from)),
                   param_bytes(BYTES_OF(to))),
            rows);
}

static void send_trim(struct ledger *ledger, const struct version_key *latest)
{
    struct version_key from = key_of(&latest->record, 0);
    db_send(ledger->db, &sql_history_trim,
            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_bytes(BYTES_OF(from)),
                   param_bytes(BYTES_OF(*latest)), param_integer(LATEST_ROWS)),
            NULL);
}

void history_send_removals(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->past.count; i++) {
        const struct past_version *row = ledger->past.items[i];
        int64_t version = (int64_t)be64toh(row->key.big_endian);
        if (row->wipes_earlier)
            send_range(ledger, &sql_history_wipe, &row->key.record, version, NULL);
        if (version - LATEST_ROWS > 1)
            send_trim(ledger, &row->key);
    }
    history_drop(ledger);
}

void history_drop(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->past.count; i++) {
        struct past_version *row = ledger->past.items[i];
        buffer_free(&row->label);
        buffer_free(&row->cell);
        free(row);
    }
    list_free(&ledger->past);
}

void history_send_read(struct ledger *ledger, const struct record *record, struct rows **rows)
{
    if (record->version > 1 && record->action != ACTION_CREATED)
        send_range(ledger, &sql_history_read, &record->id, record->version - 1, rows);
}

static json_t *open_cell(struct ledger *ledger, const struct cell_place *place, struct bytes cell)
{
    auto_buffer plain = {0};
    json_t *value = vault_open(ledger->vault, place, cell, &plain)
                        ? json_read(buffer_bytes(&plain), &json_record_slices, NULL)
                        : NULL;
    ledger->unsealable |= !value;
    return value;
}

json_t *history_open(struct ledger *ledger, const struct rows *rows)
{
    json_t *versions = json_array();
    for (size_t row = 0; row < rows_count(rows) && !ledger_fault(ledger); row++) {
        struct cell_place place = {SEALED_HISTORY, BYTES_OF(ledger->account),
                                   rows_bytes(rows, row, VERSION_ROW_VERSION)};
        struct cell_place label_place = cell_place_beside(&place);
        struct bytes cell = rows_bytes(rows, row, VERSION_ROW_CELL);
        json_t *version = open_cell(ledger, &label_place, rows_bytes(rows, row, VERSION_ROW_LABEL));
        json_object_set_new(version, "record",
                            cell.data ? open_cell(ledger, &place, cell) : json_null());
        json_array_append_new(versions, version);
    }
    return versions;
}

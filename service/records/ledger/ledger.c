#include "records/ledger/ledger.h"

#include "base/instant.h"
#include "call/call.h"
#include "records/ledger/history.h"
#include "records/ledger/row.h"

#include <search.h>

static struct param account_of(const struct ledger *ledger)
{
    return param_bytes(BYTES_OF(ledger->account));
}

void ledger_init(struct ledger *ledger, struct db *db, struct vault *vault,
                 const struct digest *account)
{
    *ledger = (struct ledger){.db = db, .vault = vault, .account = *account, .now = instant_now()};
}

static void free_binding(void *pointer)
{
    struct binding *binding = pointer;
    json_decref(binding->identity);
    free(binding);
}

static void drop_records(struct ledger *ledger)
{
    tdestroy(ledger->records, record_free);
    tdestroy(ledger->bindings, free_binding);
    ledger->records = ledger->bindings = NULL;
    buffer_free(&ledger->wanted_hashes);
    buffer_free(&ledger->wanted_ids);
    list_free(&ledger->new_bindings);
    list_free(&ledger->dirty);
    list_free(&ledger->renamed);
    history_drop(ledger);
}

void ledger_close(struct ledger *ledger)
{
    drop_records(ledger);
    free(ledger->outline);
    ledger->outline = NULL;
    if (ledger->names && !ledger->unsealable && (ledger->committed || !ledger->names_were_changed))
        name_cache_put(ledger->name_cache, ledger->names);
    else
        names_free(ledger->names);
    ledger->names = NULL;
}

const struct problem *ledger_fault(const struct ledger *ledger)
{
    if (db_failure(ledger->db) || ledger->lacks_room)
        return &problem_unavailable;
    return ledger->unsealable ? &problem_unseal_failed : NULL;
}

struct binding *ledger_want(struct ledger *ledger, const struct identity *identity)
{
    struct digest hash = identity_hash(identity, ledger->vault, &ledger->account);
    struct binding *binding = tree_find(&ledger->bindings, &hash, digest_compare);
    if (binding)
        return binding;
    binding = memory_new(sizeof *binding);
    *binding = (struct binding){hash, identity_to_json(identity)};
    tree_add(&ledger->bindings, binding, digest_compare);
    if (outline_has_hash(ledger->outline, BYTES_OF(hash), INT64_MAX))
        buffer_add(&ledger->wanted_hashes, BYTES_OF(hash));
    return binding;
}

static struct binding *want(struct ledger *ledger, struct identity_scope scope, struct bytes text)
{
    auto_identity identity = text.data ? identity_new(scope, text) : NULL;
    return identity ? ledger_want(ledger, identity) : NULL;
}

struct binding *ledger_want_external(struct ledger *ledger, const struct kind *kind,
                                     const json_t *object)
{
    const char *type = kind->identity_field ? json_get_text(object, kind->identity_field) : NULL;
    return want(ledger, (struct identity_scope){kind->name, kind_source(kind, object), type},
                json_get_bytes(object, "externalId"));
}

struct binding *ledger_want_key(struct ledger *ledger, const struct kind *kind,
                                const json_t *object)
{
    return want(ledger, (struct identity_scope){kind->name},
                json_get_bytes(object, "idempotencyKey"));
}

void ledger_want_id(struct ledger *ledger, struct bytes id)
{
    struct uuid uuid;
    if (!uuid_read(id, &uuid) || tree_find(&ledger->records, &uuid, uuid_compare))
        return;
    /* The doses of a batch name the same few medications again and again. */
    struct buffer *wanted = &ledger->wanted_ids;
    if (!wanted->size || !memmem(wanted->data, wanted->size, &uuid, sizeof uuid))
        buffer_add(wanted, BYTES_OF(uuid));
}

void ledger_want_names(struct ledger *ledger, const struct kind *kind, struct bytes name)
{
    if (!ledger->names)
        ledger->names = name_cache_take(ledger->name_cache, &ledger->account);
    /* No tombstone can outrank a live record's current name. */
    if (!ledger->names->nameless.size || ledger->wants_nameless ||
        (name.data && names_is_current(ledger->names, kind, name)))
        return;
    ledger->wants_nameless = true;
    names_list_nameless(ledger->names, &ledger->wanted_ids);
}

struct record *ledger_read_row(struct ledger *ledger, const struct rows *rows, size_t row)
{
    struct record *record =
        tree_find(&ledger->records, rows_bytes(rows, row, RECORD_ROW_ID).data, uuid_compare);
    if (record)
        return record;
    record = row_open(ledger->vault, &ledger->account, rows, row);
    if (!record) {
        ledger->unsealable = true;
        return NULL;
    }
    tree_add(&ledger->records, record, uuid_compare);
    if (ledger->names)
        names_note(ledger->names, record);
    return record;
}

void ledgers_send_lookup(struct ledgers ledgers, const struct query *query, struct columns *wanted,
                         struct rows **found)
{
    struct param only = ledgers.count == 1 ? account_of(ledgers.items) : param_bytes(NO_BYTES);
    if (wanted->rows)
        db_send(ledgers.items->db, query, columns_params(wanted, PARAMS(only)), found);
    columns_free(wanted);
}

static bool lacks_names(const struct ledger *ledger)
{
    return ledger->names && !ledger->names_are_current && !ledger->discarded;
}

bool ledger_wants_any(const struct ledger *ledger)
{
    return ledger->wanted_hashes.size || ledger->wanted_ids.size || lacks_names(ledger);
}

static void send_names(struct ledgers ledgers, struct rows **found)
{
    struct columns wanted = {0};
    for (size_t place = 0; place < ledgers.count; place++) {
        const struct ledger *ledger = &ledgers.items[place];
        for (size_t i = 0; lacks_names(ledger) && i < KIND_COUNT; i++)
            if (kinds[i]->reference)
                columns_add(&wanted, PARAMS(param_integer((int64_t)place), account_of(ledger),
                                            param_integer(kinds[i]->id),
                                            param_integer(ledger->names->change)));
    }
    ledgers_send_lookup(ledgers, &sql_record_changed_since, &wanted, found);
}

void ledgers_send_fetch(struct ledgers ledgers, struct fetch *fetch)
{
    struct columns hashes = {0};
    struct columns ids = {0};
    for (size_t place = 0; place < ledgers.count; place++) {
        struct ledger *ledger = &ledgers.items[place];
        struct param number = param_integer((int64_t)place);
        for (size_t at = 0; at < ledger->wanted_hashes.size; at += sizeof(struct digest))
            columns_add(&hashes, PARAMS(number, account_of(ledger),
                                        param_bytes((struct bytes){ledger->wanted_hashes.data + at,
                                                                   sizeof(struct digest)})));
        for (size_t at = 0; at < ledger->wanted_ids.size; at += sizeof(struct uuid))
            columns_add(
                &ids, PARAMS(number, account_of(ledger), param_uuid(ledger->wanted_ids.data + at)));
        buffer_truncate(&ledger->wanted_hashes, 0);
        buffer_truncate(&ledger->wanted_ids, 0);
    }
    *fetch = (struct fetch){0};
    ledgers_send_lookup(ledgers, &sql_identity_find, &hashes, &fetch->by_hash);
    ledgers_send_lookup(ledgers, &sql_record_find, &ids, &fetch->by_id);
    send_names(ledgers, &fetch->named);
}

/* NULL if the row's ledger wants nothing any more. */
static struct ledger *finder_of(struct ledgers ledgers, const struct rows *rows, size_t row)
{
    struct ledger *ledger = &ledgers.items[rows_integer(rows, row, FOUND_ROW_PLACE)];
    return ledger->discarded || ledger->lacks_room ? NULL : ledger;
}

/* An index holds good if there has been no erasure and no recovery, and the record that changed
 * last is still there. Otherwise it starts again. */
static void check_names(struct ledgers ledgers, const struct rows *named)
{
    for (size_t row = 0; row < rows_count(named); row++) {
        struct ledger *ledger = finder_of(ledgers, named, row);
        if (ledger && ledger->names->erased == ledger->erased &&
            ledger->names->floor == ledger->floor &&
            bytes_equal(rows_bytes(named, row, FOUND_ROW_ID), BYTES_OF(ledger->names->changed)))
            ledger->names_are_current = true;
    }
    for (struct ledger *ledger = ledgers.items; ledger < ledgers.items + ledgers.count; ledger++) {
        if (!lacks_names(ledger))
            continue;
        ledger->names_are_current = !ledger->names->change;
        names_free(ledger->names);
        ledger->names = names_new(&ledger->account);
        ledger->names->erased = ledger->erased;
        ledger->names->floor = ledger->floor;
    }
}

static void take_names(struct ledgers ledgers, const struct rows *named)
{
    check_names(ledgers, named);
    for (size_t row = 0; row < rows_count(named); row++) {
        struct ledger *ledger = finder_of(ledgers, named, row);
        int64_t change = rows_integer(named, row, FOUND_ROW_CHANGE);
        if (!ledger || !ledger->names_are_current ||
            (change == ledger->names->change &&
             bytes_equal(rows_bytes(named, row, FOUND_ROW_ID), BYTES_OF(ledger->names->changed))))
            continue;
        const struct record *record = ledger_read_row(ledger, named, row);
        if (record && change > ledger->names->change) {
            ledger->names->change = change;
            ledger->names->changed = record->id;
        }
    }
}

/* Before any other record is read, which would go into an index that may be about to start again.
 */
static void finish_names(struct ledgers ledgers, const struct rows *named)
{
    take_names(ledgers, named);
    auto_rows afresh = NULL;
    send_names(ledgers, &afresh);
    if (db_sync(ledgers.items->db) && afresh)
        take_names(ledgers, afresh);
}

/* Whoever finds a merged record goes on to its survivor, so the next fetch brings that. */
static struct record *take_found(struct ledger *ledger, const struct rows *rows, size_t row)
{
    struct record *record = ledger_read_row(ledger, rows, row);
    if (record && record->is_merged)
        ledger_want_id(ledger, bytes_from(uuid_format(&record->merged_into).text));
    return record;
}

void ledgers_finish_fetch(struct ledgers ledgers, struct fetch *fetch)
{
    if (fetch->named)
        finish_names(ledgers, fetch->named);
    struct ledger *first = ledgers.items;
    if (first->payer && !first->discarded &&
        !call_has_room_for(first->payer, rows_size(fetch->by_hash) + rows_size(fetch->by_id)))
        first->lacks_room = true;
    for (size_t row = 0; row < rows_count(fetch->by_hash); row++) {
        struct ledger *ledger = finder_of(ledgers, fetch->by_hash, row);
        const char *hash = rows_bytes(fetch->by_hash, row, FOUND_ROW_HASH).data;
        struct binding *binding =
            ledger ? tree_find(&ledger->bindings, hash, digest_compare) : NULL;
        if (binding)
            binding->record = take_found(ledger, fetch->by_hash, row);
    }
    for (size_t row = 0; row < rows_count(fetch->by_id); row++) {
        struct ledger *ledger = finder_of(ledgers, fetch->by_id, row);
        if (ledger)
            take_found(ledger, fetch->by_id, row);
    }
    rows_free(fetch->by_hash);
    rows_free(fetch->by_id);
    rows_free(fetch->named);
}

void ledgers_fetch(struct ledgers ledgers)
{
    struct fetch fetch;
    ledgers_send_fetch(ledgers, &fetch);
    db_sync(ledgers.items->db);
    ledgers_finish_fetch(ledgers, &fetch);
}

void ledger_fetch(struct ledger *ledger)
{
    ledgers_fetch((struct ledgers){ledger, 1});
}

struct record *ledger_record(struct ledger *ledger, const struct kind *kind, struct bytes id)
{
    struct uuid uuid;
    struct record *record =
        uuid_read(id, &uuid) ? tree_find(&ledger->records, &uuid, uuid_compare) : NULL;
    return record && (!kind || record->kind == kind) ? record : NULL;
}

struct record *ledger_fetch_record(struct ledger *ledger, const struct kind *kind, struct bytes id)
{
    ledger_want_id(ledger, id);
    ledger_fetch(ledger);
    return ledger_record(ledger, kind, id);
}

struct record *ledger_need(struct ledger *ledger, const struct kind *kind, const struct uuid *id)
{
    struct record *record = tree_find(&ledger->records, id, uuid_compare);
    if (record)
        return record->kind == kind ? record : NULL;
    return ledger_fetch_record(ledger, kind, bytes_from(uuid_format(id).text));
}

const struct name_index *ledger_names(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->renamed.count; i++) {
        const struct record *record = ledger->renamed.items[i];
        names_note(ledger->names, record);
        if (ledger->names_are_current && record->change > ledger->names->change) {
            ledger->names->change = record->change;
            ledger->names->changed = record->id;
        }
    }
    ledger->renamed.count = 0;
    return ledger->names;
}

void ledger_keep(struct ledger *ledger, struct record *record)
{
    if (!record->is_dirty)
        list_add(&ledger->dirty, record);
    record->is_dirty = true;
    if (ledger->names && record->kind->reference) {
        list_add(&ledger->renamed, record);
        ledger->names_were_changed = true;
    }
}

void ledger_add(struct ledger *ledger, struct record *record)
{
    record->born = record->change = ledger_next_change(ledger);
    record->is_new = true;
    tree_add(&ledger->records, record, uuid_compare);
    ledger_keep(ledger, record);
}

void ledger_bind(struct ledger *ledger, struct binding *binding, struct record *record)
{
    if (!binding || binding->record)
        return;
    binding->record = record;
    json_array_append(record->identities, binding->identity);
    list_add(&ledger->new_bindings, binding);
    ledger_keep(ledger, record);
}

void ledger_unbind(struct ledger *ledger, const struct identity *identity,
                   const struct record *record)
{
    struct digest hash = identity_hash(identity, ledger->vault, &ledger->account);
    db_send(ledger->db, &sql_identity_delete,
            PARAMS(account_of(ledger), param_bytes(BYTES_OF(hash)), param_uuid(&record->id)), NULL);
}

struct rows *ledger_list_identities(struct ledger *ledger, int64_t limit)
{
    return db_run(ledger->db, &sql_identity_outline,
                  PARAMS(account_of(ledger), param_integer(limit)));
}

struct rows *ledger_remove_identities(struct ledger *ledger, const struct digest *from,
                                      int64_t limit)
{
    return db_run(ledger->db, &sql_identity_erase,
                  PARAMS(account_of(ledger), param_bytes(BYTES_OF(*from)), param_integer(limit)));
}

/* The rows that a flush inserts, and the counters that it raises. */
struct flush {
    struct columns records;
    struct columns identities;
    struct columns versions;
    struct columns counters;
};

static void gather(struct ledger *ledger, struct flush *flush, bool is_alone)
{
    ledger_names(ledger);
    for (size_t i = 0; i < ledger->dirty.count; i++) {
        struct record *record = ledger->dirty.items[i];
        row_write(ledger->db, ledger->vault, &ledger->account, record, ledger->outline,
                  &flush->records);
        record->is_new = record->is_dirty = false;
    }
    for (size_t i = 0; i < ledger->new_bindings.count; i++) {
        const struct binding *binding = ledger->new_bindings.items[i];
        outline_add_hash(ledger->outline, BYTES_OF(binding->hash), 0);
        columns_add(&flush->identities,
                    PARAMS(account_of(ledger), param_bytes(BYTES_OF(binding->hash)),
                           param_uuid(&binding->record->id)));
    }
    history_gather(ledger, &flush->versions);
    ledger->dirty.count = ledger->new_bindings.count = 0;
    if (ledger->counter == ledger->stored_counter)
        return;
    if (ledger->stored_counter < ledger->floor)
        db_send(ledger->db, &sql_account_skip,
                PARAMS(account_of(ledger), param_integer(ledger->stored_counter),
                       param_integer(ledger->floor)),
                NULL);
    ledger->stored_counter = ledger->counter;
    const struct param counter[] = {account_of(ledger), param_integer(ledger->counter),
                                    param_integer(ledger->erased)};
    if (is_alone)
        db_send(ledger->db, &sql_account_update, (struct params){counter, COUNT(counter)}, NULL);
    else
        columns_add(&flush->counters, (struct params){counter, COUNT(counter)});
}

static void send_rows(struct db *db, const struct query *query, struct columns *rows)
{
    if (rows->rows)
        db_send(db, query, columns_params(rows, NO_PARAMS), NULL);
    columns_free(rows);
}

void ledgers_flush(struct ledgers ledgers)
{
    struct flush flush = {0};
    for (size_t i = 0; i < ledgers.count; i++)
        if (!ledger_fault(&ledgers.items[i]) && !ledgers.items[i].discarded)
            gather(&ledgers.items[i], &flush, ledgers.count == 1);
    send_rows(ledgers.items->db, &sql_record_insert, &flush.records);
    send_rows(ledgers.items->db, &sql_identity_insert, &flush.identities);
    send_rows(ledgers.items->db, &sql_history_insert, &flush.versions);
    for (size_t i = 0; i < ledgers.count; i++)
        if (!ledger_fault(&ledgers.items[i]) && !ledgers.items[i].discarded)
            history_send_removals(&ledgers.items[i]);
    send_rows(ledgers.items->db, &sql_account_update_many, &flush.counters);
}

void ledger_forget(struct ledger *ledger)
{
    ledgers_flush((struct ledgers){ledger, 1});
    drop_records(ledger);
}

void ledger_drop(struct ledger *ledger, struct record *record)
{
    tdelete(record, &ledger->records, uuid_compare);
    record_free(record);
}

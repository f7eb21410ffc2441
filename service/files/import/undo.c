#include "files/import/undo.h"

#include "records/duplicates/disagreements.h"
#include "records/ledger/parent.h"
#include "records/write/edit.h"

#include <sys/param.h>

enum {
    STEPS_LIMIT = 4, /* Of one record. */
    PAGE_ROWS = 500,
};

static bool is_untouched(const struct record *record)
{
    if (json_has(record->imported, "version"))
        return record->version == json_get_integer(record->imported, "version", 0);
    return record->version == 1 || record->action == ACTION_CREATED;
}

struct undo_point undo_point_of(const struct record *record)
{
    return (struct undo_point){json_incref(record->content), json_incref(record->accepted),
                               json_incref(record->extras),  record->revision,
                               is_untouched(record),         record->patched};
}

void undo_point_free(struct undo_point *point)
{
    json_decref(point->content);
    json_decref(point->accepted);
    json_decref(point->extras);
}

static json_t *steps_of(const struct record *record)
{
    return json_object_get(record->imported, "steps");
}

void undo_add_step(struct record *record, const struct uuid *import,
                   const struct undo_point *before)
{
    if (!before->content)
        return;
    bool follows = before->was_untouched;
    if (!record->imported)
        record->imported = json_object();
    if (!follows || !json_is_array(steps_of(record)))
        json_object_set_new(record->imported, "steps", json_array());
    json_t *steps = steps_of(record);
    json_array_append_new(
        steps, json_pack("{so sO sO* sO* sI sb sb}", "import", record_id_json(import), "content",
                         before->content, "accepted",
                         json_equal(before->accepted, before->content) ? NULL : before->accepted,
                         "extras", before->extras, "revision", (json_int_t)before->revision,
                         "patched", before->patched, "follows", follows));
    if (json_array_size(steps) > STEPS_LIMIT) {
        json_array_remove(steps, 0);
        json_object_set_new(json_array_get(steps, 0), "follows", json_false());
    }
    json_object_set_new(record->imported, "version", json_integer(record->version));
}

struct undoing {
    struct ledger *ledger;
    struct uuid id;
    int64_t began;
    int64_t ended;
    int64_t removed;
    int64_t restored;
    struct buffer parents; /* Their ids. They go last, since only one without doses can. */
};

/* As a patch, since a step may have come from a backup, and is checked like anything else. */
static bool restore_content(struct ledger *ledger, struct record *record, const json_t *content)
{
    const struct kind *kind = record->kind;
    json_auto_t *patch = json_object();
    for (const struct field *field = kind->content; field->name; field++) {
        json_object_set(patch, field->name, json_null());
        json_copy_member(patch, content, field->name);
    }
    struct uuid parent;
    if (kind->parent && uuid_read(json_get_bytes(content, kind_parent_field(kind)), &parent))
        ledger_need(ledger, kind->parent, &parent);
    auto_issues issues = {0};
    return !edit_patch(ledger, record, patch, &issues);
}

/* False unless the last change of the record was this import's update. */
static bool take_step_back(struct undoing *undoing, struct record *record)
{
    json_t *steps = steps_of(record);
    size_t last = json_array_size(steps) - 1;
    json_auto_t *step = json_incref(json_array_get(steps, last));
    int64_t version = record->version;
    if (!is_untouched(record) ||
        !json_text_is(json_object_get(step, "import"), uuid_format(&undoing->id).text) ||
        !restore_content(undoing->ledger, record, json_object_get(step, "content")))
        return false;
    json_t *accepted = json_object_get(step, json_has(step, "accepted") ? "accepted" : "content");
    json_decref(record->accepted);
    json_decref(record->extras);
    record->accepted = json_incref(accepted);
    record->extras = json_incref(json_object_get(step, "extras"));
    record->revision = json_get_integer(step, "revision", 0);
    record->patched = json_get_flag(step, "patched");
    if (record->version == version)
        ledger_touch(undoing->ledger, record);
    json_array_remove(steps, last);
    json_object_set_new(record->imported, "version",
                        json_integer(json_get_flag(step, "follows") ? record->version : 0));
    return true;
}

static void unbind(struct ledger *ledger, struct record *record)
{
    size_t index;
    const json_t *stored;
    json_array_foreach(record->identities, index, stored) {
        struct identity_scope scope = {record->kind->name, json_get_text(stored, "source"),
                                       json_get_text(stored, "type")};
        auto_identity identity = identity_new(
            scope, json_get_bytes(stored, scope.source ? "externalId" : "idempotencyKey"));
        if (identity)
            ledger_unbind(ledger, identity, record);
    }
    json_array_clear(record->identities);
    record->shown = 0;
}

static void remove_record(struct undoing *undoing, struct record *record)
{
    unbind(undoing->ledger, record);
    json_decref(record->names);
    record->names = NULL;
    struct write write = {record->kind, .record = record};
    edit_delete(undoing->ledger, &write, 0);
    json_decref(write.warnings);
    undoing->removed++;
}

static void take_back(struct undoing *undoing, struct record *record)
{
    bool is_made = record->born > undoing->began && record->born <= undoing->ended;
    bool is_as_left = record->change <= undoing->ended;
    bool is_restored = false;
    while (!(is_made && is_as_left) && take_step_back(undoing, record))
        is_restored = true;
    is_as_left |= !json_array_size(steps_of(record)) && is_untouched(record);
    if (!is_made || !is_as_left)
        undoing->restored += is_restored;
    else if (record->kind->reference)
        buffer_add(&undoing->parents, BYTES_OF(record->id));
    else
        remove_record(undoing, record);
}

static void take_back_range(struct undoing *undoing, int64_t from, int64_t to)
{
    struct ledger *ledger = undoing->ledger;
    for (bool more = true; more && !ledger_fault(ledger);) {
        auto_rows page = db_run(ledger->db, &sql_import_written,
                                PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(from),
                                       param_integer(to), param_integer(PAGE_ROWS)));
        more = rows_count(page) == PAGE_ROWS;
        for (size_t row = 0; row < rows_count(page); row++) {
            struct record *record = ledger_read_row(ledger, page, row);
            from = rows_integer(page, row, IMPORTED_ROW_CHANGE);
            if (record)
                take_back(undoing, record);
        }
        ledger_forget(ledger);
    }
}

static void remove_parents(struct undoing *undoing)
{
    const struct uuid *ids = (const struct uuid *)undoing->parents.data;
    for (size_t i = 0; i < undoing->parents.size / sizeof *ids; i++) {
        struct record *parent = ledger_need(undoing->ledger, &kind_medication, &ids[i]);
        if (parent && !parent_count_children(undoing->ledger, parent))
            remove_record(undoing, parent);
    }
    ledger_forget(undoing->ledger);
}

static void withdraw_disagreements(struct undoing *undoing)
{
    struct ledger *ledger = undoing->ledger;
    struct uuid id;
    memset(&id, 0xff, sizeof id);
    for (bool more = true; more && !ledger_fault(ledger);) {
        auto_rows page = disagreements_walk(ledger, &id, PAGE_ROWS);
        more = rows_count(page) == PAGE_ROWS;
        for (size_t row = 0; row < rows_count(page); row++) {
            rows_copy(page, row, DISPUTED_ROW_RECORD, &id, sizeof id);
            struct record *record = ledger_record(ledger, NULL, bytes_from(uuid_format(&id).text));
            if (record)
                disagreements_withdraw(ledger, record, &undoing->id);
        }
        ledger_forget(ledger);
    }
}

/* A record that a later import updated lies where that one was taken back. */
static void undo(struct undoing *undoing)
{
    struct ledger *ledger = undoing->ledger;
    struct param account = param_bytes(BYTES_OF(ledger->account));
    int64_t began = ledger->counter;
    auto_rows later = db_run(ledger->db, &sql_import_ranges_undone,
                             PARAMS(account, param_integer(undoing->ended)));
    take_back_range(undoing, undoing->began, undoing->ended);
    for (size_t row = 0; row < rows_count(later); row++)
        take_back_range(undoing, rows_integer(later, row, RANGE_ROW_BEGAN),
                        rows_integer(later, row, RANGE_ROW_ENDED));
    remove_parents(undoing);
    withdraw_disagreements(undoing);
    db_send(ledger->db, &sql_import_note_undone,
            PARAMS(account, param_uuid(&undoing->id), param_integer(began),
                   param_integer(ledger->counter), param_integer(undoing->removed),
                   param_integer(undoing->restored)),
            NULL);
    buffer_free(&undoing->parents);
}

static void run_undo(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    struct undoing undoing = {ledger};
    auto_rows found =
        uuid_read(bytes_from(call->id), &undoing.id)
            ? db_run(ledger->db, &sql_import_find,
                     PARAMS(param_bytes(BYTES_OF(ledger->account)), param_uuid(&undoing.id)))
            : NULL;
    if (!rows_count(found)) {
        outcome_explain(&call->outcome, &problem_not_found, "The account has no such import.");
        ledger->discarded = true;
        return;
    }
    undoing.began = rows_integer(found, 0, IMPORT_ROW_BEGAN);
    undoing.ended = rows_integer(found, 0, IMPORT_ROW_ENDED);
    undoing.removed = rows_integer(found, 0, IMPORT_ROW_REMOVED);
    undoing.restored = rows_integer(found, 0, IMPORT_ROW_RESTORED);
    if (!rows_bytes(found, 0, IMPORT_ROW_UNDO_BEGAN).data)
        undo(&undoing);
    int64_t kept = rows_integer(found, 0, IMPORT_ROW_WRITTEN) - undoing.removed - undoing.restored;
    audit_event(&call->exchange->audit, call->dry_run ? NULL : "import_undone");
    outcome_succeed(&call->outcome, 200,
                    json_pack("{so sI sI sI}", "id", record_id_json(&undoing.id), "removed",
                              (json_int_t)undoing.removed, "restored", (json_int_t)undoing.restored,
                              "kept", (json_int_t)MAX(kept, 0)));
}

const struct write_stages undo_stages = {.run = run_undo};

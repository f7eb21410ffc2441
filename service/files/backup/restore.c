#include "files/backup/backup.h"

#include "files/backup/line.h"
#include "files/backup/relink.h"
#include "records/ledger/dismissals.h"
#include "records/ledger/history.h"
#include "records/ledger/parent.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    CHUNK_RECORDS = 500,
    CHUNK_BYTES = 1 << 20,
    READ_BYTES = 1 << 16,
    LINE_LIMIT = 16 << 20,
};

/* A record that has been read, and waits for the lookups of its chunk. */
struct pending {
    struct record *record;
    struct binding **bindings;
    size_t binding_count;
    json_t *dismissals;
    json_t *history;
    int64_t line;
};

struct restore {
    struct ledger *ledger;
    struct restore_report *report;
    struct issues *issues;
    int64_t line;
    bool started;
    bool ended;
    json_t *parents; /* The id that each of the backup's medications has in this account. */
    struct relinking relinking;
    bool past_parents;
    struct pending chunk[CHUNK_RECORDS];
    size_t chunk_count;
    size_t chunk_bytes;
};

/* Ids are plain keys here, not field_identity: see identity_unguarded. */
static const struct field identity_fields[] = {
    {"source", &field_key, .max = IDENTIFIER_LIMIT},
    {"type", &field_key, .max = IDENTIFIER_LIMIT},
    {"externalId", &field_text, .max = IDENTIFIER_LIMIT},
    {"idempotencyKey", &field_text, .max = IDENTIFIER_LIMIT},
    {0},
};
static const struct form identity_form = {{identity_fields}};

static bool refuse(struct restore *restore, int64_t line, const char *code, const char *reason)
{
    json_t *issue = issues_add(restore->issues, "", code,
                               "Line %" PRId64 ": %s. Nothing was restored.", line, reason);
    json_object_set_new(issue, "line", json_integer(line));
    return false;
}

static bool point_at_parent(const struct restore *restore, const struct kind *kind, json_t *content)
{
    const char *named = kind->parent ? json_get_text(content, kind_parent_field(kind)) : NULL;
    json_t *here = named ? json_object_get(restore->parents, named) : NULL;
    return !named || (here && !json_object_set(content, kind_parent_field(kind), here));
}

static bool point_at_parents(const struct restore *restore, struct record *record)
{
    json_t *said = record_content(record);
    if (record->home) {
        json_t *here = json_object_get(restore->parents, json_string_value(record->home));
        json_decref(record->home);
        record->home = json_incref(here);
        if (!here)
            return false;
    }
    return point_at_parent(restore, record->kind, said) &&
           (record->accepted == said || point_at_parent(restore, record->kind, record->accepted));
}

/* The record that the account already has under this id or one of these identities. */
static struct record *find_existing(struct restore *restore, const struct pending *pending)
{
    struct record *existing =
        ledger_record(restore->ledger, NULL, bytes_from(uuid_format(&pending->record->id).text));
    for (size_t i = 0; !existing && i < pending->binding_count; i++)
        existing = pending->bindings[i]->record;
    return existing;
}

static void land_history(struct restore *restore, const struct record *record,
                         const json_t *history)
{
    size_t index;
    const json_t *version;
    json_array_foreach(history, index, version) {
        point_at_parent(restore, record->kind, json_object_get(version, "record"));
        history_add(restore->ledger, record, version);
    }
}

static bool land(struct restore *restore, struct pending *pending)
{
    struct record *record = pending->record;
    struct uuid_text backup_id = uuid_format(&record->id);
    struct record *target = find_existing(restore, pending);
    if (target && target->kind != record->kind)
        return refuse(restore, pending->line, "invalid_backup",
                      "its id belongs to another kind of record");
    if (!point_at_parents(restore, record))
        return refuse(restore, pending->line, "invalid_backup",
                      "its medication is not in the backup");
    if (target) {
        restore->report->kept++;
        relink_note_kept(&restore->relinking, record, target);
    } else {
        restore->report->restored++;
        target = record;
        pending->record = NULL;
        json_array_clear(target->identities);
        relink_take(&restore->relinking, target, pending->line);
        /* The account may have merged or unmerged its medication since the backup. */
        parent_follow(restore->ledger, target);
        ledger_add(restore->ledger, target);
        record_note_version(target);
        land_history(restore, target, pending->history);
    }
    for (size_t i = 0; i < pending->binding_count; i++)
        ledger_bind(restore->ledger, pending->bindings[i], target);
    if (target->kind->reference)
        json_object_set_new(restore->parents, backup_id.text, record_id_json(&target->id));
    return dismissals_restore(restore->ledger, target, pending->dismissals) ||
           refuse(restore, pending->line, "invalid_backup", "its dismissals are damaged");
}

static void drop_chunk(struct restore *restore)
{
    for (size_t i = 0; i < restore->chunk_count; i++) {
        record_free(restore->chunk[i].record);
        free(restore->chunk[i].bindings);
        json_decref(restore->chunk[i].dismissals);
        json_decref(restore->chunk[i].history);
    }
    restore->chunk_count = restore->chunk_bytes = 0;
}

static bool land_chunk(struct restore *restore)
{
    ledger_fetch(restore->ledger);
    bool landed = !ledger_fault(restore->ledger);
    for (size_t i = 0; landed && i < restore->chunk_count; i++)
        landed = land(restore, &restore->chunk[i]);
    drop_chunk(restore);
    ledger_forget(restore->ledger);
    return landed;
}

static bool land_and_link(struct restore *restore)
{
    if (!land_chunk(restore))
        return false;
    int64_t line = relink_finish(&restore->relinking, restore->ledger);
    return !line || refuse(restore, line, "invalid_backup",
                           "the record that it was merged into is not in the backup");
}

static bool want_identities(struct restore *restore, struct pending *pending)
{
    const struct record *record = pending->record;
    pending->binding_count = json_array_size(record->identities);
    pending->bindings = memory_zeroed(pending->binding_count, sizeof(struct binding *));
    for (size_t i = 0; i < pending->binding_count; i++) {
        json_t *stored = json_array_get(record->identities, i);
        auto_issues issues = {0};
        if (!form_check(&identity_form, stored, &issues))
            return false;
        struct identity_scope scope = {record->kind->name, json_get_text(stored, "source"),
                                       json_get_text(stored, "type")};
        struct bytes text = json_get_bytes(stored, scope.source ? "externalId" : "idempotencyKey");
        if (!text.data)
            return false;
        auto_identity identity = identity_unguarded(scope, text);
        pending->bindings[i] = ledger_want(restore->ledger, identity);
    }
    /* Undoing an import leaves tombstones that have given up their identities. */
    return pending->binding_count > 0 || !record_content(record);
}

/* So that its chunk's fetch brings the medication, if that has landed in an earlier one. */
static void want_parent(struct restore *restore, const struct record *record)
{
    const char *field = kind_parent_field(record->kind);
    const char *named = field ? json_get_text(record_content(record), field) : NULL;
    if (named)
        ledger_want_id(restore->ledger, json_get_bytes(restore->parents, named));
}

static bool take_record(struct restore *restore, json_t *line)
{
    const struct kind *kind = kind_by_name(json_get_text(line, "kind"));
    /* Doses land where their medications' merges end, so those come first. */
    if (kind && !kind->reference && !restore->past_parents) {
        restore->past_parents = true;
        if (!land_and_link(restore))
            return false;
    }

    struct record *record = line_read_record(line);
    struct pending *pending = &restore->chunk[restore->chunk_count++];
    *pending = (struct pending){.record = record, .line = restore->line};
    pending->dismissals = json_incref(json_object_get(line, "dismissals"));
    pending->history = json_incref(json_object_get(line, "history"));
    if (!record || !want_identities(restore, pending))
        return refuse(restore, restore->line, "invalid_backup",
                      "it is not a record of a Semel backup");
    ledger_want_id(restore->ledger, json_get_bytes(line, "id"));
    want_parent(restore, record);
    return (restore->chunk_count < CHUNK_RECORDS && restore->chunk_bytes < CHUNK_BYTES) ||
           land_chunk(restore);
}

static bool take_header(struct restore *restore, const json_t *line)
{
    restore->started = true;
    if (!json_text_is(json_object_get(line, "format"), BACKUP_FORMAT))
        return refuse(restore, restore->line, "invalid_backup",
                      "it is not the first line of a Semel backup");
    if (json_get_integer(line, "version", 0) != BACKUP_VERSION)
        return refuse(restore, restore->line, "unsupported_version",
                      "a newer release wrote this backup");
    return true;
}

static bool take_closing(struct restore *restore, const json_t *line)
{
    restore->ended = true;
    if (!land_and_link(restore))
        return false;
    if (json_get_integer(line, "count", -1) != restore->report->restored + restore->report->kept)
        return refuse(restore, restore->line, "incomplete_backup",
                      "its count differs from the records above");
    return true;
}

static bool take_line(struct restore *restore, struct bytes text)
{
    restore->line++;
    if (!text_trim(text).size)
        return true;
    if (restore->ended)
        return refuse(restore, restore->line, "invalid_backup", "it follows the closing line");
    struct json_fault fault;
    json_auto_t *line = json_read(text, &json_record_slices, &fault);
    if (!line) {
        auto_free char *reason =
            memory_format("%s, so the file is cut off, damaged or no backup", fault.reason);
        return refuse(restore, restore->line, "invalid_backup", reason);
    }
    restore->chunk_bytes += text.size;
    if (!restore->started)
        return take_header(restore, line);
    return json_get_flag(line, "end") ? take_closing(restore, line) : take_record(restore, line);
}

static bool take_lines(struct restore *restore, struct spool *in)
{
    auto_buffer line = {0};
    auto_free char *block = memory_new(READ_BYTES);
    for (ssize_t size; (size = spool_read(in, block, READ_BYTES)) > 0;) {
        for (const char *at = block, *end = block + size; at < end;) {
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            buffer_add(&line, (struct bytes){at, (size_t)((newline ? newline : end) - at)});
            if (line.size > LINE_LIMIT)
                return refuse(restore, restore->line + 1, "invalid_backup", "it is too long");
            if (!newline)
                break;
            if (!take_line(restore, buffer_bytes(&line)))
                return false;
            buffer_truncate(&line, 0);
            at = newline + 1;
        }
    }
    return !spool_fault(in) && take_line(restore, buffer_bytes(&line)) &&
           (restore->ended || refuse(restore, restore->line, "incomplete_backup",
                                     "the closing line is missing, so the file is cut off"));
}

/* Only its last read shows whether the spool gave back what the caller sent. */
static void read_to_end(struct spool *in)
{
    auto_free char *block = memory_new(READ_BYTES);
    while (spool_read(in, block, READ_BYTES) > 0)
        continue;
}

bool restore_read(struct ledger *ledger, struct spool *in, struct restore_report *report,
                  struct issues *issues)
{
    struct restore restore = {.ledger = ledger,
                              .report = report,
                              .issues = issues,
                              .parents = json_object(),
                              .relinking = relink_begin(ledger)};
    bool whole = take_lines(&restore, in);
    if (issues_count(issues))
        read_to_end(in);
    drop_chunk(&restore);
    json_decref(restore.parents);
    relink_free(&restore.relinking);
    return whole;
}

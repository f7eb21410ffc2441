#include "files/import/import.h"

#include "call/dry_run.h"
#include "files/import/landing.h"
#include "files/import/past.h"
#include "files/import/questions.h"
#include "files/import/renames.h"
#include "files/import/zone.h"

#include <inttypes.h>

enum {
    /* Each row gets a result, so tiny bad rows make an answer far larger than the file. */
    REPORT_LIMIT = 96 << 20,
    /* More than that many results can hold. */
    ITEMS_LIMIT = 1500000,
};

struct import {
    struct call *call;
    struct issues *fatal;
    struct file file;
    struct subjects subjects;
    struct plan plan;
    struct landing landing;
    struct vanished vanished;
    struct renames renames;
    int64_t began; /* The account's counter. */
    int64_t items;
    bool called_off;
};

static bool goes_on(void *context)
{
    struct import *import = context;
    if (issues_count(import->fatal))
        return false;
    if (import->items > ITEMS_LIMIT || import->landing.report.entries.size > REPORT_LIMIT)
        issues_add(import->fatal, "", "too_many_rows",
                   "The file has too many rows for one answer. Split it by date.");
    else if (import->subjects.too_many)
        issues_add(import->fatal, "", "too_many_medications",
                   "The file names more than %d new medications. Check its medication column.",
                   NEW_MEDICATIONS_LIMIT);
    import->called_off = import->called_off || call_client_is_gone(import->call);
    return !import->called_off && !issues_count(import->fatal) &&
           !ledger_fault(import->subjects.ledger);
}

static bool plan_item(const struct cells *cells, void *context)
{
    struct import *import = context;
    struct item item;
    if (cells->sort == SORT_DELETED) {
        struct cells as_dose = *cells;
        as_dose.sort = SORT_DOSE;
        item_read(&import->file, &as_dose, &item);
    } else {
        item_read(&import->file, cells, &item);
    }
    if (item_needs_identity(&item))
        (cells->sort == SORT_DELETED ? plan_cover : plan_add)(&import->plan, &import->subjects,
                                                              &item);
    item_free(&item);
    return ++import->items % CHUNK_ITEMS || goes_on(import);
}

static bool land_item(const struct cells *cells, void *context)
{
    struct import *import = context;
    struct landing *landing = &import->landing;
    item_read(&import->file, cells, &landing->items[landing->count++]);
    if (landing->count < CHUNK_ITEMS)
        return true;
    landing_flush(landing);
    return goes_on(import);
}

/* Whoever names a format believes that the file has it, so a success without one dose would
 * mislead. An app's automatic post may well be empty, though. */
static void check_something_was_read(struct import *import)
{
    const struct landing *landing = &import->landing;
    const struct file *file = &import->file;
    const json_t *first = landing->first_issue;
    if (!json_has(import->call->args, "format") || landing->readable)
        return;
    if (first) {
        int64_t line = json_get_integer(first, "line", 0);
        const char *path = json_get_text(first, json_has(first, "column") ? "column" : "path");
        question_complete(issues_add(import->fatal, "", "no_readable_rows",
                                     "No row can be read as %s. Line %" PRId64 "%s%s: %s",
                                     file->layout->name, line, *path ? ", " : "", path,
                                     json_get_text(first, "message")),
                          line);
    } else if (landing->left_out) {
        issues_add(import->fatal, "", "no_readable_rows",
                   "The file has measurements but no doses. Add the parameter measurements=true.");
    } else if (!file->is_json) {
        issues_add(import->fatal, "", "no_readable_rows",
                   "No row after line %" PRId64 ", which was taken for the header, is a %s in the "
                   "format %s.%s",
                   file->table.body_line - 1,
                   file->layout->sort == SORT_DOSE ? "dose" : "measurement", file->layout->name,
                   file->table.found_by_place ? " The file may have another format, or no header."
                                              : "");
    } else if (import->items || file->layout == &layout_medtimer_backup) {
        issues_add(import->fatal, "", "no_readable_rows",
                   "No entry of the file is a %s in the format %s.",
                   file->layout->sort == SORT_DOSE ? "dose" : "measurement", file->layout->name);
    }
}

/* An empty account has nothing that could have vanished. */
static bool settle_identities(struct import *import)
{
    if (!plan_settle(&import->plan, &import->subjects, goes_on, import))
        return false;
    if (import->began == import->subjects.ledger->erased)
        return true;
    vanished_find(&import->vanished);
    if (renames_find(&import->renames, &import->vanished)) {
        if (!plan_settle(&import->plan, &import->subjects, goes_on, import))
            return false;
        vanished_find(&import->vanished);
    }
    vanished_explain(&import->vanished);
    return goes_on(import);
}

static void land_file(struct import *import)
{
    struct ledger *ledger = import->subjects.ledger;
    ledger_want_names(ledger, &kind_medication, NO_BYTES);
    ledger_fetch(ledger);
    renames_recall(&import->subjects);
    file_read_cells(&import->file, plan_item, import);
    ledger->outline = outline_read(ledger, (size_t)import->items);
    if (!goes_on(import) || !settle_identities(import))
        return;
    file_read_cells(&import->file, land_item, import);
    landing_flush(&import->landing);
    if (goes_on(import))
        check_something_was_read(import);
}

/* Stores what the import leaves besides its records, and adds that to the answer. */
static void conclude(struct import *import, json_t *data)
{
    const struct file *file = &import->file;
    strengths_apply(&import->landing.strengths, import->subjects.ledger, import->began);
    vanished_report(&import->vanished);
    json_object_set_new(data, "medicationsRenamed",
                        renames_report(&import->renames, &import->vanished));
    const int64_t *writes = import->landing.submission->tally.writes;
    int64_t written = writes[WRITE_INSERTED] + writes[WRITE_UPDATED] +
                      (int64_t)json_array_size(import->subjects.created);
    past_add(import->subjects.ledger, &import->landing.id, import->began, written,
             file->reads_both_ways ? file->date_order : ORDER_UNKNOWN);
    if (!import->call->dry_run)
        json_object_set_new(data, "id", record_id_json(&import->landing.id));
    json_object_set_new(data, "ignoredColumns",
                        file->is_json ? json_array() : json_incref(file->table.ignored));
}

static json_t *import_file(struct import *import)
{
    const char *format = import->file.layout->name;
    struct landing *landing = &import->landing;
    json_auto_t *source = json_sprintf("import:%s", format);
    import->subjects.source = source;
    import->subjects.sightings = import->file.sightings;
    import->vanished = (struct vanished){&import->subjects, &import->plan, &import->file,
                                         landing->zone, &landing->id};
    landing->has_strengths =
        !import->file.is_json && import->file.table.columns[ROLE_MEDICATION_DOSE] != NO_COLUMN;
    land_file(import);
    json_t *created = import->subjects.created;
    json_t *data = json_pack("{ss sb so}", "format", format, DRY_RUN, import->call->dry_run,
                             "medicationsCreated", created ? json_incref(created) : json_array());
    if (landing->left_out)
        json_object_set_new(data, "measurementsLeftOut", json_integer(landing->left_out));
    if (goes_on(import))
        conclude(import, data);
    strengths_free(&landing->strengths);
    renames_free(&import->renames);
    vanished_free(&import->vanished);
    plan_free(&import->plan);
    subjects_free(&import->subjects);
    json_decref(landing->first_issue);
    json_object_update_new(data, batch_report_finish(landing->submission, &landing->report));
    return data;
}

static void answer_import(struct import *import, struct outcome *outcome)
{
    const struct exchange *exchange = import->call->exchange;
    const json_t *parameters = import->call->args;
    auto_buffer decoded = {0};
    struct bytes text;
    if (sheet_decode(buffer_bytes(&exchange->body), exchange->headers[HEADER_CONTENT_TYPE],
                     &decoded, &text, import->fatal))
        file_open(text, parameters, &import->file, import->fatal);
    json_auto_t *zone = zone_find(import->subjects.ledger->db,
                                  json_get_text(parameters, "timeZone"), import->fatal);
    import->landing.zone = zone;
    if (!issues_count(import->fatal))
        outcome_succeed(outcome, 200, import_file(import));
    if (issues_count(import->fatal))
        outcome_invalid(outcome, import->fatal);
    else if (import->called_off)
        call_give_up(import->call);
    file_close(&import->file);
}

static void run_import(struct submission *submission)
{
    struct call *call = submission->call;
    auto_issues issues = {0};
    auto_free struct import *import = memory_zeroed(1, sizeof *import);
    import->call = call;
    import->fatal = &issues;
    import->subjects = (struct subjects){submission->ledger};
    import->subjects.policy = (struct write_policy){.dry_run = call->dry_run,
                                                    .token_id = call->exchange->principal.token_id};
    import->landing.submission = submission;
    import->landing.subjects = &import->subjects;
    import->landing.plan = &import->plan;
    import->landing.id = uuid_new();
    import->began = submission->ledger->counter;
    submission->context = &import->landing;
    answer_import(import, &call->outcome);
    submission->ledger->discarded = call->outcome.problem != NULL;
    audit_event(&call->exchange->audit, "import");
}

const struct write_stages import_stages = {.run = run_import};

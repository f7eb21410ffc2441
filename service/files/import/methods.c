#include "files/import/methods.h"

#include "call/dry_run.h"
#include "files/import/import.h"
#include "files/import/layout.h"
#include "files/import/past.h"
#include "files/import/undo.h"
#include "records/answers.h"

#define COUNTED &field_integer, .required = true, .without_read = true

static const struct form renamed = {
    {FIELDS({"medicationId", &field_id, .required = true},
            {"name", &field_text, .required = true, .example = "'Metformin 500'",
             .about = "What the file calls it."})}};

/* The names of new medications come from the caller's own file. */
static const struct field report_fields[] = {
    {"id", &field_id, .without_read = true, .about = "To take it back. A dry run has none."},
    {"format", &field_choice, .required = true, .choices = layout_names, .without_read = true},
    {DRY_RUN, &field_boolean, .required = true, .without_read = true},
    {"medicationsCreated", &field_texts, .required = true, .without_read = true,
     .example = "['Metformin']"},
    {"medicationsRenamed", &field_entries, .form = &renamed, .example = "[]",
     .about = "Those whose doses the file has under a name that is new."},
    {"ignoredColumns", &field_texts, .required = true, .without_read = true,
     .example = "['Pharmacy']", .about = "The headers of the columns that were passed over."},
    {"measurementsLeftOut", &field_integer, .min = 1, .without_read = true,
     .about = "How many rows measurements=true would add."},
    {0},
};

static const struct form report = {{report_fields, answers_batch_fields}, .name = "ImportResult"};

static const struct form summary = {
    {FIELDS({"id", &field_id, .required = true}, {"createdAt", &field_instant, .required = true},
            {"written", COUNTED, .about = "How many records it made or changed."},
            {"undone", &field_boolean, .required = true})},
    .name = "Import"};

static const struct form page = {
    {FIELDS({"imports", &field_entries, .required = true, .form = &summary},
            {"cursor", &field_text, .required = true, .example = "null",
             .keywords = "{'type':['string','null']}"})}};

static const struct form undone = {
    {FIELDS({"id", &field_id, .required = true, .without_read = true},
            {"removed", COUNTED, .about = "Records that it had made."},
            {"restored", COUNTED, .about = "Records that it had changed."},
            {"kept", COUNTED, .about = "Those that have been changed since, or are in use."}),
     answers_dry_run}};

/* clang-format off */
const struct method import_methods[] = {
    {"records.import", SCOPE_WRITE, &import_form, &kind_intake, .lane = LANE_BULK,
     .write = &import_stages, .needs_client = true,
     .answers = ANSWERS({200, "One result for each dose or value.", &report}),
     .route = {"POST /import", BODY_FILE, "importDoses", TOPIC_MOVING_DATA,
               "Import doses or measurements from CSV or JSON",
               "At most 32 MiB, in UTF-8 unless the Content-Type names a charset.",
               "medication,takenAt\nMetformin,2026-03-01T08:05:00+01:00\n", "text/csv"}},

    {"imports.list", SCOPE_READ, &past_list_form, .read = past_list,
     .answers = ANSWERS({200, "Newest first. The cursor is null on the last page.", &page}),
     .route = {"GET /imports", BODY_NONE, "listImports", TOPIC_MOVING_DATA,
               "List the imports that wrote anything"}},

    {"imports.undo", SCOPE_WRITE, &form_empty, .lane = LANE_BULK, .write = &undo_stages,
     .answers = ANSWERS({200, "Taken back. A repeat gets the same counts.", &undone}),
     .route = {"DELETE /imports/{id}", BODY_NONE, "undoImport", TOPIC_MOVING_DATA,
               "Take back what an import wrote and nobody has changed since"}},
    {0},
};
/* clang-format on */

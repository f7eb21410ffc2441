#include "files/import/methods.h"

#include "call/dry_run.h"
#include "files/import/import.h"
#include "files/import/layout.h"
#include "records/answers.h"

/* The names of new medications come from the caller's own file. */
static const struct field report_fields[] = {
    {"format", &field_choice, .required = true, .choices = layout_names, .without_read = true},
    {DRY_RUN, &field_boolean, .required = true, .without_read = true},
    {"medicationsCreated", &field_texts, .required = true, .without_read = true,
     .example = "['Metformin']"},
    {"measurementsLeftOut", &field_integer, .min = 1, .without_read = true,
     .about = "How many rows measurements=true would add."},
    {0},
};

static const struct form report = {{report_fields, answers_batch_fields}, .name = "ImportResult"};

/* clang-format off */
const struct method import_methods[] = {
    {"records.import", SCOPE_WRITE, &import_form, &kind_intake, .lane = LANE_BULK,
     .write = &import_stages, .needs_client = true,
     .answers = ANSWERS({200, "One result for each dose or value.", &report}),
     .route = {"POST /import", BODY_FILE, "importDoses", TOPIC_MOVING_DATA,
               "Import doses or measurements from CSV or JSON",
               "At most 32 MiB, in UTF-8 unless the Content-Type names a charset.",
               "medication,takenAt\nMetformin,2026-03-01T08:05:00+01:00\n", "text/csv"}},
    {0},
};
/* clang-format on */

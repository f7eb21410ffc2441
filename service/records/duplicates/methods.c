#include "records/duplicates/methods.h"

#include "records/answers.h"
#include "records/duplicates/accept.h"
#include "records/duplicates/dismiss.h"
#include "records/duplicates/doubled.h"
#include "records/duplicates/grouping.h"
#include "records/duplicates/review.h"

#define NAME_OF_KIND(name) #name,
static const char *const kind_names[] = {KINDS(NAME_OF_KIND) NULL};

static const char *const codes[] = {
    "possible_duplicate",
    "conflicting_outcome",
    "same_name",
    "same_measurement",
    "rotating_identity",
    "unticked",
    "edited",
    "vanished",
    "replaced_row",
    "renamed",
    NULL,
};

static const struct field list_fields[] = {
    {"kind", &field_choice, .choices = kind_names, .about = "Only groups of this kind."},
    {"from", &field_instant,
     .about = "Stops at records before this time. Medications are listed whatever their age."},
    {"limit", &field_integer, .min = 1, .max = BATCH_LIMIT, .fallback = "100",
     .about = "At most this many groups. A higher one also lets a page read further."},
    {"cursor", &field_text, .max = IDENTIFIER_LIMIT, .about = "The cursor of the page before."},
    {0},
};

static const struct form list_form = {{list_fields}};

static const struct field group_fields[] = {
    {"kind", &field_choice, .required = true, .choices = kind_names, .example = "'intake'"},
    {"code", &field_choice, .required = true, .choices = codes},
    {"ids", &field_texts, .required = true, .max = GROUP_IDS_LIMIT, .described_as = &field_id,
     .about = "In the order in which the records were created.", .keywords = "{'minItems':1}",
     .example = EXAMPLE_IDS},
    {"importId", &field_id, .about = "The import that disagreed with the account."},
    {"proposed", &field_map, .about = "What its file says."},
    {0},
};

static const struct form group = {{group_fields}, .name = "DuplicateGroup"};

static const struct form page = {
    {FIELDS({"groups", &field_entries, .required = true, .form = &group},
            {"cursor", &field_text, .required = true, .example = "null",
             .keywords = "{'type':['string','null']}"})}};

static const struct form dismissed = {{FIELDS({"status", &field_any, .required = true,
                                               .constant = "'dismissed'", .without_read = true}),
                                       answers_dry_run}};

static const struct form accepted = {{FIELDS({"status", &field_any, .required = true,
                                              .constant = "'accepted'", .without_read = true}),
                                      answers_dry_run}};

static const struct form merged = {
    {FIELDS({"merged", &field_integer, .required = true, .without_read = true,
             .about = "How many doses it has hidden."}),
     answers_dry_run}};

/* clang-format off */

const struct method duplicates_methods[] = {
    {"duplicates.list", SCOPE_READ, &list_form, .read = review_list,
     .answers = ANSWERS({200, "A page may be short or empty. The cursor is null on the last.",
                         &page}),
     .route = {"GET /duplicates", BODY_NONE, "listDuplicates", TOPIC_RECORDS,
               "List the groups of records that look doubled"}},

    {"duplicates.dismiss", SCOPE_WRITE, &dismiss_form, .write = &dismiss_stages,
     .answers = ANSWERS({200, "Dismissed, on repeats too.", &dismissed}),
     .route = {"POST /duplicates/dismiss", BODY_JSON, "dismissDuplicates", TOPIC_RECORDS,
               "Say that some records are distinct, for good",
               "404 if an id is no record of the account."}},

    {"duplicates.accept", SCOPE_WRITE, &accept_form, .write = &accept_stages,
     .answers = ANSWERS({200, "Accepted, on repeats too.", &accepted}),
     .route = {"POST /duplicates/accept", BODY_JSON, "acceptDisagreement", TOPIC_RECORDS,
               "Take an imported file's word for one record",
               "It corrects the record, deletes one that has vanished, or confirms a new name."}},

    {"duplicates.merge", SCOPE_WRITE, &doubled_form, .lane = LANE_BULK, .write = &doubled_stages,
     .answers = ANSWERS({200, "Merged. A repeat finds nothing more.", &merged}),
     .route = {"POST /duplicates/merge", BODY_JSON, "mergeDoubledDoses", TOPIC_RECORDS,
               "Merge the equal doses that copies of a medication had"}},

    {0},
};

/* clang-format on */

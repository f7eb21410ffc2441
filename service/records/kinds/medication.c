/* A medication. Doses name one by its id, its identity or any name that it has had. */
#include "call/guard.h"
#include "records/write/warnings.h"

#define WINDOW_LIMIT_MS (365 * DAY_MS)

static const struct field content[] = {
    {"name", LABEL_FIELD, .required = true, .example = "'Metformin'"},
    {STRENGTH_FIELD, &field_text, .max = IDENTIFIER_LIMIT, .about = "Its latest strength.",
     .example = "'500 mg'"},
    {0},
};

static const struct field identity_members[] = {
    {"externalSource", LABEL_FIELD},
    {"externalId", &field_identity, .required = true},
    {"name", LABEL_FIELD},
    {0},
};

static const struct form identity_form = {{identity_members}};

static const struct reference reference = {
    .id_field = "medicationId",
    .by_identity = FIELDS(
        {"medication", &field_object, .form = &identity_form,
         .help = "The medication by the id that another app gave it.",
         .about = "Instead of medicationId. A name that the medication never had is a conflict."}),
    .by_name = FIELDS({"medicationName", LABEL_FIELD,
                       .help = "The medication's name, if its id is not at hand."}),
    .name_member = "name",
    .not_found = &problem_medication_not_found,
    .ambiguous = &problem_medication_ambiguous,
    .misnamed = "The medication with that id never had that name. Its id may have been reused.",
};

static const struct field extras[] = {
    {"duplicateWindowMs", &field_integer, .max = WINDOW_LIMIT_MS,
     .help = "How close in time two of its doses look doubled: 600000 unless set, 0 for never."},
    {STRENGTH_SINCE_FIELD, &field_instant,
     .about = "From when `dose` holds. A change holds from now, unless this says otherwise."},
    {0},
};

static void warn(struct write *write, struct probing *probing)
{
    if (warnings_is_arrival(write))
        probe_same_content(probing, write, ANY_TIME_MS);
    if (warnings_is_change(write))
        probe_same_name(probing, write);
}

const struct kind kind_medication = {
    .id = 1,
    .name = "medication",
    .plural = "medications",
    .title = "Medication",
    .about = "A dose names it by its id, its identity or any name that it has had.",
    .content = content,
    .extras = extras,
    .reference = &reference,
    .source_field = "externalSource",
    .time_field = "createdAt",
    .warn = warn,
};

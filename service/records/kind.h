/* The kinds of record, each a table of fields, and the forms in which they arrive. */
#pragma once

#include "base/form.h"

#define DEFAULT_SOURCE "api"

struct kind {
    int id; /* Stored in the `kind` column. */
    const char *name;
    const char *source_field;
    const char *time_field;
    const char *identity_field; /* A content field that is also part of the external identity. */
    const struct field *content;
    const struct form *patch;
    const struct form *complete; /* Content as it is stored, with nothing left to fill in. */
};

extern const struct kind kind_medication;
extern const struct kind kind_intake;
extern const struct kind kind_measurement;

/* NULL if there is none. */
const struct kind *kind_by_id(int64_t id);
const struct kind *kind_by_name(const char *name);

extern const struct form medication_form;
extern const struct form intake_form;
extern const struct form intake_entry_form;
extern const struct form measurement_form;
extern const struct form medication_patch_form;
extern const struct form intake_patch_form;
extern const struct form measurement_patch_form;
extern const struct form bridge_form; /* An intake that may name its medication by name. */
extern const struct form import_row_form;
extern const struct form import_cells_form; /* The same, without the rules that span fields. */
extern const struct form deletion_form;
extern const struct form agent_dose_form;
extern const struct form agent_measurement_form;

/* Whether an intake's content says that the dose was taken. */
bool intake_is_taken(const json_t *content);

/* Refuses a takenAt more than a day ahead, with the issue code `in_future`. */
void intake_check_not_future(const json_t *content, struct issues *issues);

/* POST /import: a history of doses or measurements, written through the same decision as every
 * other door. The file is read three times, so that it is never held as records: to settle how it
 * is written (file.h), to settle its rows' identities (plan.h), and to write them (landing.h). */
#pragma once

#include "files/import/questions.h"
#include "records/write/submission.h"

enum {
    IMPORT_LIMIT = 32 << 20
};

/* The parameters are the method's arguments, and the file is the exchange's body. */
extern const struct write_stages import_stages;

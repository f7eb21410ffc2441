/* Finding a medication by name. Case, spacing and Unicode form do not count. */
#pragma once

#include "records/ledger.h"

/* Whether the medication has, or ever had, that name. */
bool medication_answers_to(struct record *medication, struct bytes name);

/* Current names come before former ones, and within each, live medications before deleted ones.
 * Returns NULL and sets `problem` if there is none, or several with the same standing. */
struct record *medication_by_name(struct ledger *ledger, struct bytes name,
                                  const struct problem **problem);

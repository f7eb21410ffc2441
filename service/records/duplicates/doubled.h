/* POST /duplicates/merge: merges the doses that copies of a medication have doubled. */
#pragma once

#include "records/write/submission.h"

extern const struct form doubled_form;
extern const struct write_stages doubled_stages;

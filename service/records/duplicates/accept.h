/* POST /duplicates/accept: a person takes a file's word where it disagreed with the account. */
#pragma once

#include "records/write/submission.h"

extern const struct form accept_form;
extern const struct write_stages accept_stages;

/* POST /duplicates/dismiss: a person says that some records are distinct. */
#pragma once

#include "records/write/submission.h"

#define EXAMPLE_IDS \
    "['019ca875-0c00-7001-9d11-5c2f6e8a9b70','019ca875-0c00-7002-b3e4-1a7d9c0f2e58']"

extern const struct form dismiss_form;
extern const struct write_stages dismiss_stages;

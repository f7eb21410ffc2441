/* The arguments of the methods on tokens. */
#pragma once

#include "base/form.h"

enum {
    TOKENS_PAGE_LIMIT = BATCH_LIMIT
};

extern const struct form token_form;
extern const struct form token_terms_form; /* The part of it that the command checks too. */
extern const struct form token_list_form;

/* The scopes that an array names. 0 if there is none, or any is unknown. */
unsigned token_scopes_of(const json_t *names);

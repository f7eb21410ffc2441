/* The arguments of the methods on tokens, grants and accounts. */
#pragma once

#include "base/form.h"

enum {
    TOKENS_PAGE_LIMIT = BATCH_LIMIT,
    ACCOUNTS_PAGE_DEFAULT = 100,
};

extern const struct form token_form;
extern const struct form token_terms_form; /* The part of it that the command checks too. */
extern const struct form token_list_form;
extern const struct form grant_form;
extern const struct form account_list_form;

/* The scopes that an array names. 0 if there is none, or any is unknown. */
unsigned token_scopes_of(const json_t *names);
json_t *token_scopes_describe(unsigned scopes);

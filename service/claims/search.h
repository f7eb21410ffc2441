/* Which entries a call of /claims may see, and asks for. */
#pragma once

#include "base/encoding.h"
#include "call/call.h"

struct search {
    struct uuid tenant;
    bool has_account;
    struct uuid account;
    struct columns methods; /* Empty for any. */
};

#define auto_search CLEANUP(search_free) struct search

/* False after refusing the call. */
bool search_read(struct call *call, struct search *out);
void search_free(struct search *search);

/* NULL for any. They borrow from the search. */
struct param search_account(const struct search *search);
struct param search_methods(struct search *search);

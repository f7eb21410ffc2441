/* The arguments of JMAP's standard methods. */
#pragma once

#include "base/form.h"

extern const struct form jmap_get_form;
extern const struct form jmap_changes_form;
extern const struct form jmap_history_form;

/* Of a /query, but for its kind's filter. */
extern const struct field jmap_query_fields[];
void jmap_check_sort(json_t *args, struct issues *issues);

/* Of a /set, but for its kind's `create` and `update`. */
extern const struct field jmap_set_fields[];
void jmap_check_set_size(json_t *args, struct issues *issues);

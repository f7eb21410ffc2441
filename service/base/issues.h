/* What is wrong with a request: every issue, each with the path of its field. */
#pragma once

#include "base/json.h"

/* Zero-initialised is empty. */
struct issues {
    json_t *list;       /* {path, code, message} objects, or NULL while there are none. */
    const char *prefix; /* The path of the object being checked, or NULL at the top. */
};

#define auto_issues CLEANUP(issues_free) struct issues

/* Returns the new issue, borrowed, so that the caller can add to it. An empty `name` means the
 * enclosing object itself. Messages never quote a value. */
json_t *issues_add(struct issues *issues, const char *name, const char *code, const char *format,
                   ...) PRINTF(4);

/* The path of a field under the current prefix. The caller frees it. */
char *issues_path(const struct issues *issues, const char *name);
void issues_free(struct issues *issues);

static inline size_t issues_count(const struct issues *issues)
{
    return json_array_size(issues->list);
}

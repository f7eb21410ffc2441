#include "base/issues.h"

#include <stdarg.h>

char *issues_path(const struct issues *issues, const char *name)
{
    const char *prefix = issues->prefix ? issues->prefix : "";
    return memory_format("%s%s%s", prefix, *prefix && *name ? "." : "", name);
}

json_t *issues_add(struct issues *issues, const char *name, const char *code, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *message = json_vsprintf(format, arguments);
    va_end(arguments);

    auto_free char *path = issues_path(issues, name);
    json_t *issue = json_pack("{ss ss so}", "path", path, "code", code, "message", message);
    if (!issues->list)
        issues->list = json_array();
    json_array_append_new(issues->list, issue);
    return issue;
}

void issues_free(struct issues *issues)
{
    json_decref(issues->list);
    issues->list = NULL;
}

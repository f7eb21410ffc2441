#include "proxy/query.h"

#include <ctype.h>
#include <sys/param.h>

struct parameter {
    struct bytes name;
    struct bytes value; /* Absent without an equals sign. */
};

/* In place. It may give any bytes, where url_decode would refuse what is no text. */
static struct bytes unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (*in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 2;
        } else {
            *out++ = (char)(*in == '+' ? ' ' : *in);
        }
    }
    return (struct bytes){text, (size_t)(out - text)};
}

static int compare_parameters(const void *left, const void *right)
{
    const struct bytes one = ((const struct parameter *)left)->name;
    const struct bytes other = ((const struct parameter *)right)->name;
    int order = memcmp(one.data, other.data, MIN(one.size, other.size));
    if (order || one.size != other.size)
        return order ? order : (one.size > other.size) - (one.size < other.size);
    return (one.data > other.data) - (one.data < other.data);
}

void query_write_sorted(struct buffer *out, const char *target)
{
    size_t path = strcspn(target, "?");
    buffer_framed(out, (struct bytes){target, path});
    if (!target[path])
        return;
    auto_free char *query = memory_text(target + path + 1, strlen(target + path + 1));
    auto_buffer list = {0};
    for (char *rest = query, *value; (value = strsep(&rest, "&"));) {
        if (!*value)
            continue;
        char *name = strsep(&value, "=");
        const struct parameter parameter = {unescape(name), value ? unescape(value) : NO_BYTES};
        buffer_add(&list, BYTES_OF(parameter));
    }
    struct parameter *parameters = (struct parameter *)list.data;
    size_t count = list.size / sizeof *parameters;
    if (count)
        qsort(parameters, count, sizeof *parameters, compare_parameters);
    for (size_t i = 0; i < count; i++) {
        buffer_framed(out, parameters[i].name);
        buffer_char(out, parameters[i].value.data ? '=' : '&');
        buffer_framed(out, parameters[i].value);
    }
}

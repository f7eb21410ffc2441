#include "server/fields.h"

#include <ctype.h>
#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static bool is_made_of(struct bytes text, const char *signs)
{
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (!isalnum((unsigned char)byte) && byte != '-' && (!byte || !strchr(signs, byte)))
            return false;
    }
    return text.size > 0;
}

bool header_is_token(struct bytes text)
{
    return is_made_of(text, "!#$%&'*+.^_`|~");
}

struct bytes header_trim(struct bytes text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = (struct bytes){text.data + 1, text.size - 1};
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

bool header_is(struct bytes name, const char *wanted)
{
    return name.size == strlen(wanted) &&
           (!name.size || !strncasecmp(name.data, wanted, name.size));
}

bool header_next_item(const char **list, struct bytes *item)
{
    if (!*list)
        return false;
    *list += strspn(*list, ", \t");
    size_t size = strcspn(*list, ",");
    *item = header_trim((struct bytes){*list, size});
    *list += size;
    return size > 0;
}

bool header_has_item(const char *list, const char *name)
{
    for (struct bytes item; header_next_item(&list, &item);)
        if (header_is(item, name))
            return true;
    return false;
}

bool header_is_host(struct bytes text)
{
    size_t size = text.size;
    while (size && isdigit((unsigned char)text.data[size - 1]))
        size--;
    size = size && text.data[size - 1] == ':' ? size - 1 : text.size;
    if (size > 2 && text.data[0] == '[' && text.data[size - 1] == ']')
        return is_made_of((struct bytes){text.data + 1, size - 2}, ":.%_~");
    return is_made_of((struct bytes){text.data, size}, "._~%!$&'()*+,;=");
}

/* Each of these returns what follows, or NULL. */
static const char *read_string(const char *text, struct buffer *out)
{
    for (text++; *text && *text != '"'; text++) {
        text += *text == '\\' && text[1];
        buffer_char(out, *text);
    }
    return *text ? text + 1 : NULL;
}

static const char *skip_parameter(const char *text)
{
    text += 1 + strspn(text + 1, " ");
    if (!strspn(text, LOWER "*"))
        return NULL;
    text += strspn(text, LOWER DIGITS "_-.*");
    if (*text != '=')
        return text;
    auto_buffer unused = {0};
    if (*++text == '"')
        return read_string(text, &unused);
    size_t size = strcspn(text, ";, \t\"");
    return size ? text + size : NULL;
}

char *header_read_key(const char *value)
{
    if (*value != '"')
        return memory_text(value, strlen(value));
    struct buffer key = {0};
    buffer_text(&key, "");
    const char *rest = read_string(value, &key);
    while (rest && *rest == ';')
        rest = skip_parameter(rest);
    if (!rest || *rest)
        buffer_truncate(&key, 0);
    return key.data;
}

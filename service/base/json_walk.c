#include "base/json_walk.h"

#define ENDS_EARLY "the text ends too early"

enum {
    PARSE_LIMIT = 256 << 10
};

static bool is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

static bool is_sign(char character)
{
    return character == ',' || character == ':' || character == '[' || character == ']' ||
           character == '{' || character == '}';
}

/* The closing quote of the string that starts here, or `end`. */
static const char *string_end(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at;
}

struct bytes json_next_token(struct bytes *text)
{
    if (!text->size)
        return NO_BYTES;
    const char *end = text->data + text->size;
    const char *start = skip_spaces(text->data, end);
    const char *at = start;
    if (at < end && (*at == '"' || is_sign(*at))) {
        at = *at == '"' ? string_end(at, end) : at;
        at += at < end;
    } else {
        while (at < end && *at != '"' && !is_space(*at) && !is_sign(*at))
            at++;
    }
    *text = (struct bytes){at, (size_t)(end - at)};
    return at > start ? (struct bytes){start, (size_t)(at - start)} : NO_BYTES;
}

size_t json_count_values(struct bytes text)
{
    size_t values = 0;
    for (size_t i = 0; i < text.size; i++)
        values += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
    return values;
}

int64_t scan_line(struct scanner *scanner, struct bytes value)
{
    const char *text = scanner->text.data;
    size_t place = (size_t)(value.data - text);
    for (; scanner->counted < place; scanner->counted++)
        scanner->lines += text[scanner->counted] == '\n';
    while (scanner->counted > place)
        scanner->lines -= text[--scanner->counted] == '\n';
    return scanner->lines + 1;
}

static struct bytes fail(struct scanner *scanner, const char *at, const char *fault)
{
    if (!scanner->fault) {
        scanner->fault = fault;
        scanner->fault_line = scan_line(scanner, (struct bytes){at});
    }
    return NO_BYTES;
}

static struct bytes take_value(struct scanner *scanner, const char *from, const char *end)
{
    struct bytes rest = {from, (size_t)(end - from)};
    struct bytes first = json_next_token(&rest);
    if (!first.data || (*first.data == '"' && string_end(first.data, end) == end))
        return fail(scanner, end, ENDS_EARLY);
    int64_t depth = json_token_nesting(first);
    if (depth <= 0 && is_sign(*first.data))
        return fail(scanner, first.data, "a value is expected");
    for (struct bytes token; depth; depth += json_token_nesting(token))
        if (!(token = json_next_token(&rest)).data)
            return fail(scanner, end, ENDS_EARLY);
    return (struct bytes){first.data, (size_t)(rest.data - first.data)};
}

struct bytes scan_root(struct scanner *scanner)
{
    struct bytes text = scanner->text;
    const char *end = text.data + text.size;
    struct bytes root =
        take_value(scanner, text.data + (bytes_starts_with(text, "\xef\xbb\xbf") ? 3 : 0), end);
    const char *rest = root.data ? skip_spaces(root.data + root.size, end) : end;
    return rest < end ? fail(scanner, rest, "more text follows the value") : root;
}

/* The value, or member name, after `last`. Absent at the container's end. */
static struct bytes take_next(struct scanner *scanner, struct bytes container, struct bytes last)
{
    const char *end = container.data + container.size - 1;
    const char *at = skip_spaces(last.data ? last.data + last.size : container.data + 1, end);
    if (scanner->fault)
        return NO_BYTES;
    if (at == end)
        return *end == (*container.data == '[' ? ']' : '}')
                   ? NO_BYTES
                   : fail(scanner, at, "the brackets do not match");
    if (last.data && *at++ != ',')
        return fail(scanner, at - 1, "a comma or a closing bracket is expected");
    return skip_spaces(at, end) == end ? fail(scanner, at, "a value is expected")
                                       : take_value(scanner, at, end);
}

struct bytes scan_member(struct scanner *scanner, struct bytes object, const char *name)
{
    if (!bytes_starts_with(object, "{"))
        return NO_BYTES;
    const char *end = object.data + object.size - 1;
    struct bytes found = NO_BYTES;
    struct bytes value = NO_BYTES;
    for (struct bytes key; (key = take_next(scanner, object, value)).data;) {
        const char *colon = skip_spaces(key.data + key.size, end);
        if (*key.data != '"' || *colon != ':')
            return fail(scanner, key.data, "a member name and a colon are expected");
        value = take_value(scanner, colon + 1, end);
        if (!bytes_equal((struct bytes){key.data + 1, key.size - 2}, bytes_from(name)))
            continue;
        if (found.data)
            return fail(scanner, key.data, "a member name appears twice");
        found = value;
    }
    return scanner->fault ? NO_BYTES : found;
}

bool scan_element(struct scanner *scanner, struct bytes array, struct bytes *element)
{
    *element = bytes_starts_with(array, "[") ? take_next(scanner, array, *element) : NO_BYTES;
    return element->data != NULL;
}

json_t *scan_parse(struct scanner *scanner, struct bytes value)
{
    if (!value.data || value.size > PARSE_LIMIT || scanner->fault)
        return NULL;
    struct json_fault fault;
    json_t *parsed = json_read(value, NULL, &fault);
    if (!parsed) {
        fail(scanner, value.data, fault.reason);
        scanner->fault_line += fault.line - 1;
    }
    return parsed;
}

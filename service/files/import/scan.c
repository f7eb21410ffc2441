#include "files/import/scan.h"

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

/* The closing quote of the string that starts here, or `end`. */
static const char *string_end(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at;
}

static struct bytes take_value(struct scanner *scanner, const char *from, const char *end)
{
    const char *start = skip_spaces(from, end);
    const char *at = start;
    if (at < end && !strchr("\"[{", *at)) {
        while (at < end && !is_space(*at) && !strchr(",:]}", *at))
            at++;
        return at > start ? (struct bytes){start, (size_t)(at - start)}
                          : fail(scanner, at, "a value is expected");
    }
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"' && (at = string_end(at, end)) == end)
            break;
        depth += *at == '[' || *at == '{';
        depth -= depth && (*at == ']' || *at == '}');
        if (!depth)
            return (struct bytes){start, (size_t)(at + 1 - start)};
    }
    return fail(scanner, end, ENDS_EARLY);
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

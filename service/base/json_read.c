/* Slices a document. jansson reads every token; this file only steps through the containers whose
 * members must be taken one by one, to see where each begins and ends. */
#include "base/json.h"

struct reader {
    struct bytes source;
    size_t at;
    const struct json_slices *slices;
    const char *reason;
};

static json_t *read_value(struct reader *reader, int depth, bool stepwise);

static json_t *fail(struct reader *reader, const char *reason)
{
    reader->reason = reason;
    return NULL;
}

static char peek(struct reader *reader)
{
    for (; reader->at < reader->source.size; reader->at++) {
        char next = reader->source.data[reader->at];
        if (next != ' ' && next != '\n' && next != '\t' && next != '\r')
            return next;
    }
    return '\0';
}

static bool take(struct reader *reader, char wanted)
{
    if (peek(reader) != wanted)
        return false;
    reader->at++;
    return true;
}

/* jansson's own text quotes the input, so it is never passed on. */
static const char *reason_for(const json_error_t *error)
{
    switch (json_error_code(error)) {
    case json_error_invalid_utf8:
        return "the bytes are not UTF-8";
    case json_error_duplicate_key:
        return "a member name appears twice";
    case json_error_premature_end_of_input:
        return "the text ends too early";
    default:
        return "unexpected characters";
    }
}

/* Valid JSON that jansson has no value for. */
static bool is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           bytes_starts_with(bytes_from(error->text), "invalid Unicode '");
}

static bool is_sliced(const struct reader *reader, int depth, const json_t *name)
{
    if (!reader->slices || depth != reader->slices->depth)
        return false;
    for (const char *const *sliced = reader->slices->names; *sliced; sliced++)
        if (json_text_is(name, *sliced))
            return true;
    return false;
}

static json_t *slice_since(const struct reader *reader, size_t start)
{
    return json_verbatim((struct bytes){reader->source.data + start, reader->at - start});
}

static bool read_member(struct reader *reader, json_t *object, int depth, bool stepwise)
{
    if (peek(reader) != '"')
        return fail(reader, "a member name in double quotes is expected");
    json_auto_t *name = read_value(reader, depth, true);
    struct bytes key = json_text(name);
    if (!key.data)
        return name ? fail(reader, "a member name holds half a surrogate pair") : NULL;
    if (json_object_getn(object, key.data, key.size))
        return fail(reader, "a member name appears twice");
    if (!take(reader, ':'))
        return fail(reader, "a colon is expected");

    peek(reader);
    size_t start = reader->at;
    json_t *value = read_value(reader, depth, stepwise);
    if (value && !json_is_null(value) && is_sliced(reader, depth, name)) {
        json_decref(value);
        value = slice_since(reader, start);
    }
    return value && !json_object_setn_new_nocheck(object, key.data, key.size, value);
}

static json_t *read_container(struct reader *reader, int depth, bool stepwise)
{
    bool is_object = reader->source.data[reader->at++] == '{';
    char closer = is_object ? '}' : ']';
    json_auto_t *container = is_object ? json_object() : json_array();
    if (take(reader, closer))
        return json_incref(container);
    do {
        if (is_object ? !read_member(reader, container, depth, stepwise)
                      : json_array_append_new(container, read_value(reader, depth, stepwise)) != 0)
            return NULL;
    } while (take(reader, ','));
    if (!take(reader, closer))
        return fail(reader, "a comma or a closing bracket is expected");
    return json_incref(container);
}

/* Reads a value that lies inside `depth` containers. */
static json_t *read_value(struct reader *reader, int depth, bool stepwise)
{
    char first = peek(reader);
    bool is_container = first == '{' || first == '[';
    if (is_container && (stepwise || (reader->slices && depth < reader->slices->depth)))
        return read_container(reader, depth + 1, stepwise);

    size_t start = reader->at;
    json_error_t error;
    json_t *value = json_loadb(
        reader->source.data + start, reader->source.size - start,
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!value && is_container && is_beyond_jansson(&error))
        return read_container(reader, depth + 1, true);
    reader->at += (size_t)error.position;
    if (value)
        return value;
    return is_beyond_jansson(&error) ? slice_since(reader, start)
                                     : fail(reader, reason_for(&error));
}

/* Finds what must not reach the parser: nesting beyond the limit, and NUL bytes, which jansson
 * skips after a number. */
static bool screen(struct reader *reader)
{
    int depth = 0;
    bool quoted = false;
    for (size_t at = reader->at; at < reader->source.size && !reader->reason; at++) {
        char next = reader->source.data[at];
        if (next == '"')
            quoted = !quoted;
        else if (quoted)
            at += next == '\\';
        else if (next == ']' || next == '}')
            depth--;
        else if (!next || ((next == '[' || next == '{') && ++depth > JSON_DEPTH_LIMIT)) {
            reader->at = at + 1;
            reader->reason =
                next ? "nesting is deeper than 64 levels" : "the bytes are not UTF-8 text";
        }
    }
    return !reader->reason;
}

static struct json_fault locate(const struct reader *reader)
{
    struct json_fault fault = {reader->reason, 1, 0};
    for (size_t at = 0; at < reader->at && at < reader->source.size; at++) {
        if (reader->source.data[at] == '\n') {
            fault.line++;
            fault.column = 0;
        } else if ((reader->source.data[at] & 0xc0) != 0x80) {
            fault.column++;
        }
    }
    fault.column += !fault.column;
    return fault;
}

json_t *json_read(struct bytes source, const struct json_slices *slices, struct json_fault *fault)
{
    struct reader reader = {.source = source.data ? source : bytes_from(""), .slices = slices};
    if (bytes_starts_with(source, "\xef\xbb\xbf"))
        reader.at = 3;
    json_auto_t *value = screen(&reader) ? read_value(&reader, 0, false) : NULL;
    peek(&reader);
    if (value && reader.at == source.size)
        return json_incref(value);
    if (value)
        reader.reason = "more text follows the value";
    if (fault)
        *fault = locate(&reader);
    return NULL;
}

/* The one walk over JSON text that builds no tree: token by token, or for a text that is too large
 * to hold as a tree, value by value. It only finds where they begin and end. */
#pragma once

#include "base/json.h"

/* Takes the next token off the text: a string with its quotes, a bracket, a comma, a colon, or a
 * word such as a number. Absent at the end. A string that is never closed is the rest. */
struct bytes json_next_token(struct bytes *text);

/* 1 for an opening bracket, -1 for a closing one, and else 0. */
static inline int json_token_nesting(struct bytes token)
{
    return (*token.data == '{' || *token.data == '[') - (*token.data == '}' || *token.data == ']');
}

/* No fewer than the values that the text opens, for the cost of parsing it. It may be any piece of
 * a document, so commas and brackets in strings count too. */
size_t json_count_values(struct bytes text);

/* Zero-initialised but for its text. Faults are sticky: after one, nothing more is found. */
struct scanner {
    struct bytes text;
    const char *fault; /* Static, and never quotes the input. */
    int64_t fault_line;

    /* Private: the line of the place that was last asked for. */
    size_t counted;
    int64_t lines;
};

/* The one value that the text consists of. */
struct bytes scan_root(struct scanner *scanner);

/* Absent if the value is no object, or has no such member. */
struct bytes scan_member(struct scanner *scanner, struct bytes object, const char *name);

/* Moves `element`, which starts absent, to the next one. False at the end, or if it is no array. */
bool scan_element(struct scanner *scanner, struct bytes array, struct bytes *element);

/* A new reference. NULL for an absent value, for one beyond 256 KiB, and after a fault. */
json_t *scan_parse(struct scanner *scanner, struct bytes value);

/* The line, from 1, on which the value starts. Quick for values that are asked for in order. */
int64_t scan_line(struct scanner *scanner, struct bytes value);

#include "base/trace.h"

#include <string.h>

/* version-trace-parent-flags, in lower-case hex. */
enum {
    VERSION_DIGITS = 2,
    TRACE_DIGITS = 32,
    PARENT_DIGITS = 16,
    FLAGS_DIGITS = 2,
    TRACE_AT = VERSION_DIGITS + 1,
    PARENT_AT = TRACE_AT + TRACE_DIGITS + 1,
    FLAGS_AT = PARENT_AT + PARENT_DIGITS + 1,
};

static bool is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits;
}

static bool is_id(const char *text, size_t digits)
{
    return is_hex(text, digits) && text[digits] == '-' && strspn(text, "0") < digits;
}

bool trace_read(const char *traceparent, struct trace_id *out)
{
    if (!traceparent || !is_hex(traceparent, VERSION_DIGITS) ||
        traceparent[VERSION_DIGITS] != '-' || !strncmp(traceparent, "ff", VERSION_DIGITS) ||
        !is_id(traceparent + TRACE_AT, TRACE_DIGITS) ||
        !is_id(traceparent + PARENT_AT, PARENT_DIGITS) ||
        !is_hex(traceparent + FLAGS_AT, FLAGS_DIGITS))
        return false;
    /* Only a later version may have more fields. */
    char next = traceparent[FLAGS_AT + FLAGS_DIGITS];
    if (next && (next != '-' || !strncmp(traceparent, "00", VERSION_DIGITS)))
        return false;
    memcpy(out->text, traceparent + TRACE_AT, TRACE_DIGITS);
    out->text[TRACE_DIGITS] = '\0';
    return true;
}

#include "proxy/mcp/events.h"

static void take_line(struct sse *events)
{
    static const char field[] = "data:";
    struct bytes line = buffer_bytes(&events->line);
    if (!line.size) {
        events->is_complete = events->data.size > 1;
        buffer_truncate(&events->data, events->is_complete ? events->data.size - 1 : 0);
    } else if (bytes_starts_with(line, field)) {
        size_t start = strlen(field) + (line.data[strlen(field)] == ' ');
        buffer_add(&events->data, (struct bytes){line.data + start, line.size - start});
        buffer_char(&events->data, '\n');
    }
    buffer_truncate(&events->line, 0);
}

struct bytes sse_next(struct sse *events, struct bytes *text)
{
    if (events->is_complete)
        buffer_truncate(&events->data, 0);
    events->is_complete = false;
    for (; text->size && !events->is_complete; text->data++, text->size--) {
        char next = *text->data;
        if (next == '\r' || (next == '\n' && !events->follows_return))
            take_line(events);
        else if (next != '\n')
            buffer_char(&events->line, next);
        events->follows_return = next == '\r';
    }
    return events->is_complete ? buffer_bytes(&events->data) : NO_BYTES;
}

void sse_free(struct sse *events)
{
    buffer_free(&events->line);
    buffer_free(&events->data);
    *events = (struct sse){0};
}

void sse_write(struct buffer *out, struct bytes data)
{
    buffer_text(out, "event: message\ndata: ");
    for (size_t i = 0; i < data.size; i++)
        buffer_add(out, data.data[i] == '\n' ? bytes_from("\ndata: ")
                                             : (struct bytes){data.data + i, 1});
    buffer_text(out, "\n\n");
}

#include "base/log.h"

#include "base/instant.h"

#include <stdio.h>

void log_begin(struct buffer *line)
{
    buffer_text(line, "{\"time\":\"");
    buffer_text(line, instant_format(instant_now()).text);
    buffer_char(line, '"');
}

static void add_name(struct buffer *line, const char *name)
{
    buffer_text(line, ",\"");
    buffer_text(line, name);
    buffer_text(line, "\":");
}

void log_text(struct buffer *line, const char *name, const char *value)
{
    if (!value)
        return;
    add_name(line, name);
    json_write_string(line, bytes_from(value));
}

void log_integer(struct buffer *line, const char *name, int64_t value)
{
    add_name(line, name);
    buffer_integer(line, value);
}

void log_end(struct buffer *line)
{
    buffer_text(line, "}\n");
}

void log_flush(struct buffer *lines)
{
    if (!lines->size)
        return;
    fwrite(lines->data, 1, lines->size, stdout);
    fflush(stdout);
    buffer_truncate(lines, 0);
}

void log_event(const char *event, const char *detail)
{
    auto_buffer line = {0};
    log_begin(&line);
    log_text(&line, "event", event);
    log_text(&line, "detail", detail);
    log_end(&line);
    log_flush(&line);
}

#include "cli/commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void show_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("\r\033[K", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

void show_result(json_t *result)
{
    auto_buffer line = {0};
    json_write(&line, result);
    json_decref(result);
    show_progress("%s", "");
    puts(line.data);
}

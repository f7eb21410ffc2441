#include "cli/commands.h"

#include "api/openapi/document.h"
#include "api/rest/routes.h"

#include <stdio.h>

char *command_openapi(struct settings *settings, const char *argument)
{
    (void)settings;
    (void)argument;
    auto_free char *text = openapi_text(route_table());
    return fputs(text, stdout) < 0 ? memory_format("cannot write to stdout") : NULL;
}

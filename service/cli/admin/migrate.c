#include "cli/commands.h"

char *command_migrate(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    show_progress("Migrating");
    char *error = storage_open(&storage, settings);
    if (!error)
        show_result(json_pack("{sI sI}", "version", (json_int_t)storage.schema_version, "applied",
                              (json_int_t)(storage.schema_version - storage.schema_found)));
    return error;
}

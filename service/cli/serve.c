#include "cli/commands.h"

#include "http/server.h"

char *command_serve(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    char *error = storage_unlock(&storage, settings);
    if (error)
        return error;
    db_free(storage.db);
    storage.db = NULL;
    server_block_signals();
    return server_run(settings, storage.vault, NULL, NULL);
}

#include "cli/commands.h"

#include "cli/replica.h"

char *command_serve(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    char *error = storage_unlock(&storage, settings);
    if (error || (error = storage_hand_over(&storage, settings)))
        return error;
    replica_block_signals();
    return replica_run(settings, storage.vault, NULL, NULL);
}

#include "cli/commands.h"

#include "base/instant.h"
#include "store/recovery.h"
#include "vault/upkeep.h"

#include <stdio.h>

static void advise(const struct recovery *recovery)
{
    if (!strcmp(recovery->found, "nothing"))
        fputs("Semel had seen no rollback, and takes your word that there was one.\n", stderr);
    if (recovery->earlier_missing_since)
        fprintf(stderr, "The recovery before this one was at %s, for writes after %s.\n",
                instant_format(recovery->earlier_at).text,
                instant_format(recovery->earlier_missing_since).text);
    fprintf(
        stderr,
        "Running replicas serve again, and others may start.\n"
        "Writes after %s may be missing.\n"
        "Unless this was a move with Semel stopped, do again what was done since then:\n"
        "  - Revoke the tokens that were revoked. They work again.\n"
        "  - Erase the accounts that were erased. They are back.\n"
        "  - Make the tokens that were made, and settle the claims that were settled.\n"
        "  - Send the records and imports that were sent.\n"
        "Work that ran since then may be granted again. For one TTL, grants say mayHaveRun.\n"
        "Jobs with a check wait until two of their leases from now, as lost ones may still run.\n",
        instant_format(recovery->missing_since).text);
}

char *command_recover(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    struct recovery recovery;
    char *error = storage_open_existing(&storage, settings);
    if (error || (error = recovery_run(storage.db, false, &recovery)))
        return error;
    sleep_us(UPKEEP_PAUSE_MS * INT64_C(2000)); /* By then each replica has looked again. */
    advise(&recovery);
    show_result(json_pack("{ss so so}", "found", recovery.found, "missingSince",
                          json_instant(recovery.missing_since), "recoveredAt",
                          json_instant(recovery.recovered_at)));
    return NULL;
}

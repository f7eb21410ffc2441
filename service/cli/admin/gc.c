#include "cli/commands.h"

#include "claims/sweep.h"

enum {
    ROUND_MS = 2000,
    IDLE_ROUNDS_LIMIT = 10, /* What is left by then is locked by someone else. */
};

char *command_gc(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    char *error = storage_open(&storage, settings);
    if (error)
        return error;
    struct sweep sweep = {settings->older_than_ms, ROUND_MS, .more = true};
    for (int idle = 0; sweep.more && idle < IDLE_ROUNDS_LIMIT;) {
        int64_t before = sweep.purged;
        if (!sweep_run(storage.db, &sweep))
            return storage_failure(&storage);
        if (sweep.is_paused)
            return memory_format(
                "nothing is swept while the clocks of this host and the database "
                "differ by over a minute, or after a rollback until `semel recover`");
        db_recover(storage.db);
        idle = sweep.purged == before ? idle + 1 : 0;
        show_progress("%lld entries deleted", (long long)sweep.purged);
    }
    show_result(json_pack("{sI sb}", "purged", (json_int_t)sweep.purged, "more", sweep.more));
    return NULL;
}

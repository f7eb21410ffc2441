#include "claims/erasure.h"

#include "base/instant.h"
#include "claims/entry_row.h"
#include "store/clock.h"

enum {
    PAGE_ROWS = 500,
    SWEEP_ROWS = 2000,
    SWEEP_PIECES = 100,
    LOCK_WAIT_MS = 250,
};

struct wiping {
    struct db *db;
    struct uuid account;
    int64_t now;
    int64_t count;
};

static int64_t database_time(struct db *db)
{
    const struct db_time time = clock_read(db);
    return clock_now(&time);
}

static void wipe(struct wiping *wiping, struct bytes key)
{
    int64_t version;
    random_fill(&version, sizeof version);
    db_send(wiping->db, &sql_envelope_wipe,
            PARAMS(param_bytes(key), param_integer(version), param_bytes(NO_BYTES),
                   param_integer(wiping->now), param_integer(-RESULT_ERASED)),
            NULL);
    wiping->count++;
}

/* With a tenant, the unfinished entries, and otherwise the rest. A wiped row is found no more, and
 * the fence only saves walking over those. */
static void wipe_all(struct wiping *wiping, const struct uuid *tenant)
{
    int64_t from = 0;
    for (bool more = true; more;) {
        const struct param values[] = {param_uuid(&wiping->account), param_integer(from),
                                       param_integer(PAGE_ROWS), param_uuid(tenant)};
        auto_rows page =
            db_run(wiping->db, tenant ? &sql_envelope_unfinished_of : &sql_envelope_finished_of,
                   (struct params){values, COUNT(values) - !tenant});
        for (size_t row = 0; row < rows_count(page); row++) {
            wipe(wiping, rows_bytes(page, row, OWNED_ROW_KEY));
            from = rows_integer(page, row, OWNED_ROW_FENCE);
        }
        more = rows_count(page) == PAGE_ROWS;
    }
}

int64_t erasure_wipe_answers(struct db *db, const struct digest *account)
{
    struct wiping wiping = {db, label_answers_of(account), database_time(db)};
    wipe_all(&wiping, NULL);
    db_send(db, &sql_account_note_erasure,
            PARAMS(param_bytes(BYTES_OF(*account)), param_integer(wiping.now)), NULL);
    /* So that every later answer, the erasure's own too, has a later millisecond. */
    sleep_us(1000);
    return wiping.count;
}

int64_t erasure_wipe_claims(struct db *db, struct vault *vault, const char *tenant,
                            const struct digest *account)
{
    struct wiping wiping = {db, label_claims_of(account), database_time(db)};
    const struct uuid tenant_hash = label_hash_tenant(vault, tenant);
    /* Claims take no account lock, so an entry may go from either sort to the other meanwhile. */
    wipe_all(&wiping, &tenant_hash);
    wipe_all(&wiping, NULL);
    wipe_all(&wiping, &tenant_hash);
    return wiping.count;
}

bool erasure_sweep(struct db *db)
{
    const struct db_time time = clock_read(db);
    int64_t before = clock_passed(&time) - ERASURE_MEMORY_MS;
    for (int piece = 0; piece < SWEEP_PIECES; piece++) {
        auto_rows oldest = db_run(db, &sql_erased_identity_oldest, PARAMS(param_integer(before)));
        if (!rows_count(oldest))
            break;
        db_begin(db, LOCK_WAIT_MS);
        db_send(db, &sql_erased_identity_sweep,
                PARAMS(param_bytes(rows_bytes(oldest, 0, 0)), param_integer(before),
                       param_integer(SWEEP_ROWS)),
                NULL);
        db_commit_upkeep(db);
    }
    /* What another sweep or an erasure holds can wait for the next sweep. */
    if (db_failure(db) == DB_CONTENDED)
        db_recover(db);
    return !db_failure(db);
}

bool erasure_came_after(struct db *db, const struct digest *account, int64_t answered_at)
{
    auto_rows erased = db_run(db, &sql_account_erased_since,
                              PARAMS(param_bytes(BYTES_OF(*account)), param_integer(answered_at)));
    return rows_count(erased);
}

#include "claims/erasure.h"

#include "base/instant.h"
#include "claims/entry_row.h"

/* What a replica of format 1 finds in the cell, and replays. */
#define WIPED_ANSWER "{\"status\":410,\"version\":0,\"data\":null}"
#define WIPED_RESULT "null"

enum {
    PAGE_ROWS = 500
};

struct wiping {
    struct db *db;
    struct vault *vault;
    struct uuid account;
    const char *text;
    int64_t now;
};

static struct wiping start_wiping(struct db *db, struct vault *vault, struct uuid account,
                                  const char *text)
{
    auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
    return (struct wiping){db, vault, account, text, rows_scalar(clock) / 1000};
}

static void wipe(const struct wiping *wiping, struct bytes key)
{
    auto_buffer cell = {0};
    int64_t version;
    random_fill(&version, sizeof version);
    entry_row_seal_payload(wiping->vault, key, NO_BYTES, bytes_from(wiping->text), &cell);
    db_send(wiping->db, &sql_envelope_wipe,
            PARAMS(param_bytes(key), param_integer(version), param_bytes(buffer_bytes(&cell)),
                   param_integer(wiping->now), param_integer(-RESULT_ERASED)),
            NULL);
}

/* With a tenant, the unfinished entries, and otherwise the rest. A wiped row is found no more, and
 * the fence only saves walking over those. */
static void wipe_all(const struct wiping *wiping, const struct uuid *tenant)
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

void erasure_wipe_answers(struct db *db, struct vault *vault, const struct digest *account)
{
    const struct wiping wiping = start_wiping(db, vault, label_answers_of(account), WIPED_ANSWER);
    wipe_all(&wiping, NULL);
    db_send(db, &sql_account_note_erasure,
            PARAMS(param_bytes(BYTES_OF(*account)), param_integer(wiping.now)), NULL);
    /* So that every later answer, the erasure's own too, has a later millisecond. */
    sleep_us(1000);
}

void erasure_wipe_claims(struct db *db, struct vault *vault, const char *tenant,
                         const struct digest *account)
{
    const struct wiping wiping = start_wiping(db, vault, label_claims_of(account), WIPED_RESULT);
    const struct uuid tenant_hash = label_hash_tenant(vault, tenant);
    /* Claims take no account lock, so an entry may go from either sort to the other meanwhile. */
    wipe_all(&wiping, &tenant_hash);
    wipe_all(&wiping, NULL);
    wipe_all(&wiping, &tenant_hash);
}

bool erasure_came_after(struct db *db, const struct digest *account, int64_t answered_at)
{
    auto_rows erased = db_run(db, &sql_account_erased_since,
                              PARAMS(param_bytes(BYTES_OF(*account)), param_integer(answered_at)));
    return rows_count(erased);
}

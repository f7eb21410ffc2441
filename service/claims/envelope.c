#include "claims/envelope.h"

#include "base/instant.h"
#include "claims/entry_row.h"

#define UNIQUE_VIOLATION "23505"

enum {
    CLOCK_TRUSTED_US = 100000,
};

/* Rows that start with a key. They are told apart by its first bytes, without asking libpq. */
struct keyed_rows {
    const struct rows *rows;
    size_t count;
    uint64_t starts[ENVELOPE_BATCH_LIMIT];
};

static void index_rows(struct keyed_rows *keyed, const struct rows *rows)
{
    keyed->rows = rows;
    keyed->count = rows_count(rows);
    for (size_t row = 0; row < keyed->count; row++)
        memcpy(&keyed->starts[row], rows_bytes(rows, row, ENTRY_ROW_KEY).data, sizeof(uint64_t));
}

/* The row that has the key, or the count of them. */
static size_t find_row(const struct keyed_rows *keyed, const struct digest *key)
{
    uint64_t start;
    memcpy(&start, key, sizeof start);
    size_t row = 0;
    while (row < keyed->count &&
           (keyed->starts[row] != start ||
            !bytes_equal(rows_bytes(keyed->rows, row, ENTRY_ROW_KEY), BYTES_OF(*key))))
        row++;
    return row;
}

static void decide(struct claim_call *claim, struct vault *vault, const struct keyed_rows *keyed,
                   const struct db_time *time)
{
    const struct rows *rows = keyed->rows;
    size_t row = find_row(keyed, &claim->key);
    claim->has_row = row < keyed->count;
    claim->row_names_account = rows_bytes(rows, row, ENTRY_ROW_ACCOUNT).data != NULL;
    claim->stored = claim->has_row ? entry_row_read(rows, row) : (struct claim_entry){0};
    claim->decision = claim_decide(claim->stored, &claim->request, time);

    claim_call_free(claim);
    const struct decision *decision = &claim->decision;
    bool needs_label = decision->writes ? decision->continues
                                        : decision->verdict == VERDICT_INSPECTED ||
                                              decision->verdict == VERDICT_OUTCOME_UNKNOWN ||
                                              decision->verdict == VERDICT_RESOLVED_BEFORE;
    /* A label that is missing or will not open must not keep a holder from finishing. */
    if (needs_label && claim->has_row)
        entry_row_open_label(vault, rows, row, &claim->label_text, &claim->label);
    if (decision->payload == PAYLOAD_STORED &&
        (decision->entry.has_payload || decision->entry.state == ENTRY_COMPLETED) &&
        !entry_row_open_payload(vault, rows, row, &claim->opened))
        claim->decision = (struct decision){VERDICT_UNSEAL_FAILED};
}

static void fail_all(struct claim_call **claims, size_t count)
{
    for (size_t i = 0; i < count; i++)
        claims[i]->decision = (struct decision){VERDICT_UNAVAILABLE};
}

struct reading envelope_read(struct db *db, struct vault *vault, struct claim_call **claims,
                             size_t count, void (*on_decision)(struct claim_call *claim))
{
    auto_columns keys = {0};
    auto_rows rows = NULL;
    int64_t started = monotonic_us();
    if (count == 1) {
        db_send(db, &sql_envelope_read_one, PARAMS(param_bytes(BYTES_OF(claims[0]->key))), &rows);
    } else {
        for (size_t i = 0; i < count; i++)
            columns_add(&keys, PARAMS(param_bytes(BYTES_OF(claims[i]->key))));
        db_send(db, &sql_envelope_read, columns_params(&keys, NO_PARAMS), &rows);
    }
    const struct db_time time = clock_read(db);
    if (!time.us) {
        fail_all(claims, count);
        return (struct reading){0};
    }
    struct reading reading = {KEYS_UNTRIED, time, started, monotonic_us()};
    struct keyed_rows keyed;
    index_rows(&keyed, rows);
    for (size_t i = 0; i < count; i++) {
        claims[i]->read_at_us = started;
        decide(claims[i], vault, &keyed, &time);
        if (!claims[i]->decision.continues && reading.keys != KEYS_USED)
            reading.keys = claims[i]->has_row ? KEYS_USED : KEYS_NEW;
        if (on_decision)
            on_decision(claims[i]);
    }
    return reading;
}

/* A label under a key that is being retired must not be left in a row that is written. */
static bool assume_granted(struct grants *grants, struct vault *vault, struct claim_call *claim,
                           const struct db_time *time)
{
    uint32_t active;
    if (!grants_take(grants, claim) ||
        claim_state_of(&claim->stored, clock_passed(time)) != STATE_IN_PROGRESS)
        return false;
    claim->has_row = claim->keeps_label = true;
    return !vault_active_key(vault, &active) || claim->label_key_id == active;
}

bool envelope_assume(const struct reading *last, struct grants *grants, struct vault *vault,
                     struct claim_call *claim)
{
    int64_t since = monotonic_us() - last->finished_us;
    /* Never ahead of the database's clock, and behind it by that read's length at most. A jump
     * since that read does not get into it. */
    struct db_time time = last->time;
    time.us += since;
    bool is_holders_put = claim->request.op == OP_PUT && claim->request.token.present;
    if (since > CLOCK_TRUSTED_US || time.skew_ms)
        return false;
    if (is_holders_put ? !assume_granted(grants, vault, claim, &time)
                       : last->keys != KEYS_NEW || claim->read_at_us)
        return false;
    claim->decision = claim_decide(claim->stored, &claim->request, &time);
    claim->read_at_us = last->started_us + since;
    return claim->decision.writes;
}

static int compare_keys(const void *left, const void *right)
{
    return digest_compare(&(*(struct claim_call *const *)left)->key,
                          &(*(struct claim_call *const *)right)->key);
}

static void confirm(struct claim_call *claim, bool applied)
{
    if (applied)
        claim->request.needs_new_fence = claim->request.op == OP_CLAIM && !claim->has_row &&
                                         monotonic_us() - claim->read_at_us >= FENCE_GRACE_US;
    if (!applied || claim->request.needs_new_fence)
        claim->decision = (struct decision){VERDICT_UNDECIDED};
}

/* Of the calls on one key only the first is written. The rest are decided again. */
static bool repeats_key(struct claim_call **sorted, size_t place)
{
    return place && !compare_keys(&sorted[place - 1], &sorted[place]);
}

static bool write_one_by_one(struct db *db, struct vault *vault, struct claim_call **claims,
                             size_t count)
{
    CLEANUP(new_row_free) struct new_row row = {0};
    struct rows *written[ENVELOPE_BATCH_LIMIT] = {0};
    for (size_t i = 0; i < count; i++) {
        if (repeats_key(claims, i))
            continue;
        bool has_row = claims[i]->has_row;
        claims[i]->place = (struct row_place){0};
        new_row_fill(&row, vault, claims[i]);
        db_send(db, has_row ? &sql_envelope_update : &sql_envelope_insert,
                (struct params){row.values, ENVELOPE_ROW_COLUMNS + (size_t)has_row}, &written[i]);
    }
    bool committed = db_commit(db);
    for (size_t i = 0; i < count; i++) {
        confirm(claims[i], committed && rows_count(written[i]));
        rows_free(written[i]);
    }
    return committed;
}

/* The inserts go first. Nobody who updates waits for one of those, so the two orders cannot meet in
 * a deadlock. */
static bool write_together(struct db *db, struct vault *vault, struct claim_call **claims,
                           size_t count)
{
    CLEANUP(new_row_free) struct new_row row = {0};
    struct rows *written[2] = {0}; /* By `has_row`. */
    for (int has_row = 0; has_row < 2; has_row++) {
        auto_columns arrays = {0};
        for (size_t i = 0; i < count; i++) {
            if (claims[i]->has_row != has_row || repeats_key(claims, i))
                continue;
            new_row_fill(&row, vault, claims[i]);
            columns_add(&arrays,
                        (struct params){row.values, has_row ? NEW_ROW_VALUES : NEW_ROW_EXPECTED});
        }
        if (arrays.rows)
            db_send(db, has_row ? &sql_envelope_update_many : &sql_envelope_insert_many,
                    columns_params(&arrays, NO_PARAMS), &written[has_row]);
    }
    bool committed = db_commit(db);
    struct keyed_rows keyed[2];
    index_rows(&keyed[0], written[0]);
    index_rows(&keyed[1], written[1]);
    for (size_t i = 0; committed && i < count; i++) {
        struct claim_call *claim = claims[i];
        const struct keyed_rows *own = &keyed[claim->has_row];
        confirm(claim, !repeats_key(claims, i) &&
                           rows_copy(own->rows, find_row(own, &claim->key), PLACED_ROW_CTID,
                                     &claim->place, sizeof claim->place));
    }
    rows_free(written[0]);
    rows_free(written[1]);
    return committed;
}

void envelope_write(struct db *db, struct vault *vault, struct claim_call **claims, size_t count)
{
    /* Every writer takes its locks in key order within each statement, so none can deadlock. */
    qsort(claims, count, sizeof(struct claim_call *), compare_keys);
    bool uses_arrays = count > 1 && !db_is_sharded(db);
    if (!(uses_arrays ? write_together : write_one_by_one)(db, vault, claims, count))
        fail_all(claims, count);
}

void envelope_replace(struct db *db, struct vault *vault, struct claim_call **claims, size_t count)
{
    CLEANUP(new_row_free) struct new_row row = {0};
    auto_columns arrays = {0};
    for (size_t i = 0; i < count; i++) {
        new_row_fill(&row, vault, claims[i]);
        const struct params values = {row.values, ENVELOPE_ROW_COLUMNS};
        if (claims[i]->has_row)
            db_send(db, &sql_envelope_remove,
                    PARAMS(row.values[ENVELOPE_ROW_KEY], row.values[NEW_ROW_EXPECTED]), NULL);
        if (db_is_sharded(db))
            db_send(db, &sql_envelope_replace, values, NULL);
        else
            columns_add(&arrays, values);
    }
    if (arrays.rows)
        db_send(db, &sql_envelope_replace_many, columns_params(&arrays, NO_PARAMS), NULL);
}

bool envelope_was_taken(const struct db *db)
{
    return db_failed_with(db, UNIQUE_VIOLATION) &&
           bytes_starts_with(bytes_from(db_error(db)), sql_envelope_replace.name);
}

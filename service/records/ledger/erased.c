#include "records/ledger/erased.h"

#include "claims/erasure.h"
#include "records/ledger/disagreement_index.h"
#include "store/clock.h"

#include <search.h>

enum {
    PIECE_ROWS = 2000
};

/* A walk through one table, in pieces, so that each statement is quick and silence means the same
 * here as anywhere. */
struct walk {
    struct ledger *ledger;
    const struct query *erase_next;
    size_t key_size;
    char from[sizeof(struct digest)];
};

/* The rows that went, the last first. NULL at the end. */
static struct rows *erase_piece(struct walk *walk)
{
    struct rows *gone = db_run(walk->ledger->db, walk->erase_next,
                               PARAMS(param_bytes(BYTES_OF(walk->ledger->account)),
                                      param_bytes((struct bytes){walk->from, walk->key_size}),
                                      param_integer(PIECE_ROWS)));
    if (rows_copy(gone, 0, ERASED_ROW_KEY, walk->from, walk->key_size))
        return gone;
    rows_free(gone);
    return NULL;
}

static void bar_identities(struct ledger *ledger, const struct rows *gone, int64_t now)
{
    auto_columns barred = {0};
    for (size_t row = 0; row < rows_count(gone); row++)
        columns_add(&barred,
                    PARAMS(param_bytes(BYTES_OF(ledger->account)),
                           param_bytes(rows_bytes(gone, row, ERASED_ROW_KEY)), param_integer(now)));
    db_send(ledger->db, &sql_erased_identity_insert, columns_params(&barred, NO_PARAMS), NULL);
}

static void count_live(const struct rows *gone, int64_t counts[KIND_COUNT])
{
    for (size_t row = 0; row < rows_count(gone); row++) {
        const struct kind *kind = kind_by_id(rows_integer(gone, row, ERASED_ROW_LIVE_KIND));
        if (kind)
            counts[kind_place(kind)]++;
    }
}

void erased_remove_records(struct ledger *ledger, int64_t counts[KIND_COUNT])
{
    ledger->erased = ledger_next_change(ledger);
    names_free(name_cache_take(ledger->name_cache, &ledger->account));
    const struct db_time time = clock_read(ledger->db);
    struct digest from = {0};
    for (bool more = true; more;) {
        auto_rows gone = ledger_remove_identities(ledger, &from, PIECE_ROWS);
        more = rows_copy(gone, 0, ERASED_ROW_KEY, &from, sizeof from);
        if (more)
            bar_identities(ledger, gone, clock_now(&time));
    }
    struct walk walk = {ledger, &sql_record_erase, sizeof(struct uuid)};
    for (struct rows *gone; (gone = erase_piece(&walk)); rows_free(gone))
        count_live(gone, counts);
    walk = (struct walk){ledger, &sql_history_erase, sizeof(struct uuid) + sizeof(int64_t)};
    for (struct rows *gone; (gone = erase_piece(&walk));)
        rows_free(gone);
    disagreements_erase(ledger);
}

struct search {
    struct columns wanted;
    struct ledger *ledger;
    size_t place;
};

static void want_unbound(const void *node, VISIT visit, void *context)
{
    struct search *search = context;
    const struct binding *binding = *(struct binding *const *)node;
    if ((visit == postorder || visit == leaf) && !binding->record)
        columns_add(&search->wanted,
                    PARAMS(param_integer((int64_t)search->place),
                           param_bytes(BYTES_OF(search->ledger->account)),
                           param_bytes(BYTES_OF(binding->hash)),
                           param_integer(search->ledger->now - ERASURE_MEMORY_MS)));
}

void erased_find(struct ledgers ledgers)
{
    struct search search = {0};
    for (; search.place < ledgers.count; search.place++) {
        struct ledger *ledger = search.ledger = &ledgers.items[search.place];
        if (!ledger->discarded && ledger->erased_at + ERASURE_MEMORY_MS > ledger->now)
            twalk_r(ledger->bindings, want_unbound, &search);
    }
    if (!search.wanted.rows)
        return;
    auto_rows found = NULL;
    ledgers_send_lookup(ledgers, &sql_erased_identity_find, &search.wanted, &found);
    db_sync(ledgers.items->db);
    for (size_t row = 0; row < rows_count(found); row++) {
        struct ledger *ledger = &ledgers.items[rows_integer(found, row, ERASED_IDENTITY_ROW_PLACE)];
        struct binding *binding =
            tree_find(&ledger->bindings, rows_bytes(found, row, ERASED_IDENTITY_ROW_HASH).data,
                      digest_compare);
        binding->was_erased = true;
    }
}

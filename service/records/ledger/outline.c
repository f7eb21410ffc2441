#include "records/ledger/outline.h"

#include "records/ledger/ledger.h"

#include <sys/param.h>

enum {
    READ_LIMIT = 50000,
    READ_AT_LEAST = 100,
    SLOTS_PER_RECORD = 8, /* For an identity, a content hash and two times, and as many free. */
    SLOTS_LIMIT = 1 << 20,
    PERIOD_BITS = 20, /* Times are noted by periods of about a quarter of an hour. */
    PERIODS_LIMIT = 32,
};

/* Two things with the same number share a slot, which can only turn a "no" into a "perhaps". */
struct slot {
    uint64_t number; /* 0 in a free one. */
    int64_t first_born;
};

struct outline {
    size_t size;
    size_t room; /* Once there is none, something may have been left out. */
    struct slot slots[];
};

static uint64_t stir(uint64_t number, uint64_t more)
{
    number = (number ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return number ^ number >> 29;
}

static uint64_t number_of(struct bytes bytes, int64_t period)
{
    uint64_t number = 0;
    for (size_t at = 0; at + sizeof number <= bytes.size; at += sizeof number) {
        uint64_t word;
        memcpy(&word, bytes.data + at, sizeof word);
        number = stir(number, word);
    }
    return MAX(stir(number, (uint64_t)period), 1U);
}

static size_t place_of(const struct outline *outline, uint64_t number)
{
    size_t place = number % outline->size;
    while (outline->slots[place].number && outline->slots[place].number != number)
        place = (place + 1) % outline->size;
    return place;
}

static void add(struct outline *outline, uint64_t number, int64_t born)
{
    if (!outline || !outline->room)
        return;
    struct slot *slot = &outline->slots[place_of(outline, number)];
    outline->room -= !slot->number;
    *slot = (struct slot){number, slot->number ? MIN(slot->first_born, born) : born};
}

static bool has(const struct outline *outline, uint64_t number, int64_t horizon)
{
    if (!outline || !outline->room)
        return true;
    const struct slot *slot = &outline->slots[place_of(outline, number)];
    return slot->number && slot->first_born < horizon;
}

void outline_add_hash(struct outline *outline, struct bytes hash, int64_t born)
{
    add(outline, number_of(hash, 0), born);
}

void outline_add_row(struct outline *outline, const struct outlined_row *row)
{
    outline_add_hash(outline, row->content_hash, row->born);
    for (size_t i = 0; i < COUNT(row->times); i++)
        if (row->times[i])
            add(outline, number_of(row->subject, *row->times[i] >> PERIOD_BITS), row->born);
}

bool outline_has_hash(const struct outline *outline, struct bytes hash, int64_t horizon)
{
    return has(outline, number_of(hash, 0), horizon);
}

bool outline_has_time(const struct outline *outline, struct bytes subject, int64_t earliest,
                      int64_t latest, int64_t horizon)
{
    int64_t first = earliest >> PERIOD_BITS;
    for (int64_t period = first; period <= latest >> PERIOD_BITS; period++)
        if (period - first == PERIODS_LIMIT || has(outline, number_of(subject, period), horizon))
            return true;
    return false;
}

static void add_stored_row(struct outline *outline, const struct rows *rows, size_t row)
{
    int64_t at = rows_integer(rows, row, OUTLINE_ROW_AT);
    int64_t slot = rows_integer(rows, row, OUTLINE_ROW_SLOT);
    outline_add_row(outline, &(struct outlined_row){
                                 rows_integer(rows, row, OUTLINE_ROW_BORN),
                                 rows_bytes(rows, row, OUTLINE_ROW_SUBJECT),
                                 rows_bytes(rows, row, OUTLINE_ROW_CONTENT_HASH),
                                 {rows_bytes(rows, row, OUTLINE_ROW_AT).data ? &at : NULL,
                                  rows_bytes(rows, row, OUTLINE_ROW_SLOT).data ? &slot : NULL}});
}

struct outline *outline_read(struct ledger *ledger, size_t coming)
{
    size_t limit = MIN(READ_AT_LEAST + coming, (size_t)READ_LIMIT);
    auto_rows records = NULL;
    db_send(ledger->db, &sql_record_outline,
            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer((int64_t)limit)),
            &records);
    auto_rows identities = ledger_list_identities(ledger, (int64_t)limit);
    if (!identities || rows_count(records) == limit || rows_count(identities) == limit)
        return NULL;

    size_t size = MIN((limit + coming) * SLOTS_PER_RECORD, (size_t)SLOTS_LIMIT);
    struct outline *outline = memory_zeroed(1, sizeof *outline + size * sizeof(struct slot));
    outline->size = size;
    outline->room = size / 4 * 3;
    for (size_t row = 0; row < rows_count(records); row++)
        add_stored_row(outline, records, row);
    for (size_t row = 0; row < rows_count(identities); row++)
        outline_add_hash(outline, rows_bytes(identities, row, 0), 0);
    return outline;
}

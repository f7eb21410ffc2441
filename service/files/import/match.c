#include "files/import/match.h"

#define FACET(name) (1U << FACET_##name)

/* The facets that must agree, from the closest likeness down. */
static const struct step {
    unsigned facets;
    bool yields_to_deleted; /* It may change an outcome, and so bring a deleted dose back. */
} steps[] = {
    {FACET(SIZE) | FACET(OUTCOME) | FACET(DELAY) | FACET(NOTE)},
    {FACET(SIZE) | FACET(OUTCOME) | FACET(DELAY)},
    {FACET(SIZE) | FACET(OUTCOME)},
    {FACET(SIZE) | FACET(HAPPENED)},
    {FACET(SIZE), true},
    {FACET(OUTCOME) | FACET(DELAY), true},
    {FACET(HAPPENED), true},
    {0, true},
};

/* FNV-1a. */
static uint32_t mix(uint32_t hash, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * 16777619U;
    return (hash ^ 0xffU) * 16777619U;
}

static uint32_t hash_of(struct bytes bytes)
{
    return mix(2166136261U, bytes);
}

struct likeness likeness_of(const json_t *content, int64_t delay_ms)
{
    const json_t *number =
        json_object_get(content, json_has(content, "value") ? "value" : "amount");
    double size = json_number_value(number);
    struct bytes outcome = json_get_bytes(content, "outcome");
    return (struct likeness){{
        [FACET_SIZE] = mix(mix(hash_of(BYTES_OF(size)), json_get_bytes(content, "unit")),
                           json_get_bytes(content, "doseTaken")),
        [FACET_HAPPENED] = bytes_equal(outcome, bytes_from("taken")),
        [FACET_OUTCOME] = hash_of(outcome),
        [FACET_DELAY] = hash_of(BYTES_OF(delay_ms)),
        [FACET_NOTE] = hash_of(json_get_bytes(content, "note")),
    }};
}

struct key {
    struct likeness likeness; /* Without the facets that do not count in this step. */
    size_t place;
};

struct matching {
    const struct likeness *rows;
    size_t row_count;
    const struct candidate *candidates;
    size_t candidate_count;
    size_t *chosen;
    bool *is_taken;
    size_t open_rows;
    size_t deleted;
    struct key *row_keys;
    struct key *candidate_keys;
};

static struct key key_of(const struct likeness *likeness, unsigned facets, size_t place)
{
    struct key key = {.place = place};
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        key.likeness.facets[facet] = facets & (1U << facet) ? likeness->facets[facet] : 0;
    return key;
}

static int compare_likeness(const struct key *left, const struct key *right)
{
    return memcmp(left->likeness.facets, right->likeness.facets, sizeof left->likeness.facets);
}

static int compare_keys(const void *one, const void *other)
{
    const struct key *left = one;
    const struct key *right = other;
    int order = compare_likeness(left, right);
    return order ? order : (left->place > right->place) - (left->place < right->place);
}

/* By sorting, since a file may have any number of rows at one time. */
static void take_step(struct matching *matching, const struct step *step, bool as_sent)
{
    struct key *row = matching->row_keys;
    struct key *candidate = matching->candidate_keys;
    struct key *rows_end = row;
    struct key *candidates_end = candidate;
    for (size_t i = 0; i < matching->row_count; i++)
        if (matching->chosen[i] == NO_CANDIDATE)
            *rows_end++ = key_of(&matching->rows[i], step->facets, i);
    for (size_t i = 0; i < matching->candidate_count; i++) {
        const struct candidate *stored = &matching->candidates[i];
        if (!matching->is_taken[i] && !stored->is_deleted)
            *candidates_end++ = key_of(as_sent ? &stored->as_sent : &stored->now, step->facets, i);
    }
    qsort(row, (size_t)(rows_end - row), sizeof *row, compare_keys);
    qsort(candidate, (size_t)(candidates_end - candidate), sizeof *candidate, compare_keys);
    size_t reserved = step->yields_to_deleted ? matching->deleted : 0;
    while (row < rows_end && candidate < candidates_end && matching->open_rows > reserved) {
        int order = compare_likeness(row, candidate);
        if (!order) {
            matching->chosen[row->place] = candidate->place;
            matching->is_taken[candidate->place] = true;
            matching->open_rows--;
        }
        row += order <= 0;
        candidate += order >= 0;
    }
}

void match_rows(const struct likeness *rows, size_t row_count, const struct candidate *candidates,
                size_t candidate_count, size_t *chosen)
{
    for (size_t i = 0; i < row_count; i++)
        chosen[i] = NO_CANDIDATE;
    if (!candidate_count)
        return;
    auto_free bool *is_taken = memory_zeroed(candidate_count, sizeof *is_taken);
    auto_free struct key *keys = memory_zeroed(row_count + candidate_count, sizeof *keys);
    struct matching matching = {rows,      row_count, candidates, candidate_count, chosen, is_taken,
                                row_count, 0,         keys,       keys + row_count};
    for (size_t i = 0; i < candidate_count; i++)
        matching.deleted += candidates[i].is_deleted;
    /* A dose that a person has marked as taken here is the one that the app now shows as taken. */
    for (size_t i = 0; i < COUNT(steps) && matching.open_rows; i++) {
        take_step(&matching, &steps[i], false);
        take_step(&matching, &steps[i], true);
    }
    size_t next = 0;
    for (size_t i = 0; i < row_count; i++) {
        while (next < candidate_count && !candidates[next].is_deleted)
            next++;
        if (chosen[i] == NO_CANDIDATE && next < candidate_count)
            chosen[i] = next++;
    }
}

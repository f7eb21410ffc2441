#include "records/duplicates/stretch.h"

enum {
    OWNED_LEAST = STRETCH_ROWS / 2,
    CUT_LEEWAY = STRETCH_ROWS / 10, /* How many rows early a stretch may end, to spare a group. */
    SLOT_ROWS = 100,
    BEYOND_ROWS = 10,
};

/* What the columns say of a record. */
struct sketch {
    struct position position; /* First, so that a sketch can be looked up by its position. */
    struct bytes subject;
    int64_t reach; /* How much older the other of a pair may be. */
    bool happened;
    bool has_slot;
    int64_t slot;
    struct sketch *first_in_slot;
    struct sketch *next_in_slot;
    bool is_contested; /* It did not happen, and another record says otherwise. */
    bool is_wanted;
    const struct record *record; /* Only if it is wanted. */
};

struct stretch {
    struct ledger *ledger;
    const struct kind *kind;
    struct grouping *grouping;
    /* Those of the walk and those beyond it, in order, then those from elsewhere in their slots. */
    struct sketch *sketches;
    size_t walked;
    size_t ordered;
    size_t count;
    size_t furthest; /* The last of the walk that is in a pair so far. */
};

static int64_t reach_of(const struct stretch *stretch, const struct sketch *sketch)
{
    if (!stretch->kind->occurrence)
        return stretch->kind->same_reading ? READING_WINDOW_MS : 0;
    const struct named *parent =
        sketch->subject.size == sizeof(struct uuid)
            ? names_get(ledger_names(stretch->ledger), (const struct uuid *)sketch->subject.data)
            : NULL;
    return parent ? parent->window : DEFAULT_WINDOW_MS;
}

static struct sketch sketch_of(const struct stretch *stretch, const struct rows *rows, size_t row)
{
    struct sketch sketch = {
        .position = {rows_integer(rows, row, WALKED_ROW_AT)},
        .subject = rows_bytes(rows, row, WALKED_ROW_SUBJECT),
        .happened = rows_integer(rows, row, WALKED_ROW_TAKEN),
        .has_slot = rows_bytes(rows, row, WALKED_ROW_SLOT).data != NULL,
        .slot = rows_integer(rows, row, WALKED_ROW_SLOT),
    };
    rows_copy(rows, row, WALKED_ROW_ID, &sketch.position.id, sizeof sketch.position.id);
    if (stretch->kind->occurrence && !sketch.happened) {
        sketch.has_slot = true;
        sketch.slot = sketch.position.at;
    }
    sketch.reach = reach_of(stretch, &sketch);
    return sketch;
}

static int compare_subjects(const struct sketch *left, const struct sketch *right)
{
    if (left->subject.size != right->subject.size)
        return left->subject.size < right->subject.size ? -1 : 1;
    return left->subject.size ? memcmp(left->subject.data, right->subject.data, left->subject.size)
                              : 0;
}

static bool share_slot(const struct sketch *left, const struct sketch *right)
{
    return left->has_slot && right->has_slot && left->slot == right->slot &&
           !compare_subjects(left, right);
}

static int compare_slots(const void *left, const void *right)
{
    const struct sketch *first = *(const struct sketch *const *)left;
    const struct sketch *second = *(const struct sketch *const *)right;
    int order = compare_subjects(first, second);
    if (!order && first->slot != second->slot)
        order = first->slot < second->slot ? -1 : 1;
    return order ? order : position_order(&first->position, &second->position);
}

/* Those that have a slot, by subject and slot. The caller frees the list. */
static struct list list_by_slot(const struct stretch *stretch)
{
    struct list slotted = {0};
    for (size_t i = 0; i < stretch->count; i++)
        if (stretch->sketches[i].has_slot)
            list_add(&slotted, &stretch->sketches[i]);
    if (slotted.count)
        qsort(slotted.items, slotted.count, sizeof *slotted.items, compare_slots);
    return slotted;
}

/* A range of slots within the stretch's own time holds little but its own records, and one scan of
 * it is cheaper than a probe for each slot. */
static struct rows *read_slots(const struct stretch *stretch, const struct list *slotted,
                               bool in_ranges)
{
    int64_t newest = stretch->sketches[0].position.at;
    int64_t oldest = stretch->sketches[stretch->walked - 1].position.at;
    auto_columns ranges = {0};
    for (size_t i = 0; i < slotted->count;) {
        const struct sketch *first = slotted->items[i];
        int64_t bound =
            in_ranges && first->slot >= oldest && first->slot < newest ? newest : first->slot;
        const struct sketch *last = first;
        for (; i < slotted->count; last = slotted->items[i++]) {
            const struct sketch *next = slotted->items[i];
            if (next->slot > bound || compare_subjects(first, next))
                break;
        }
        columns_add(&ranges, PARAMS(param_bytes(first->subject), param_integer(first->slot),
                                    param_integer(last->slot)));
    }
    if (!ranges.rows)
        return NULL;
    return db_run(stretch->ledger->db, &sql_review_slots,
                  columns_params(&ranges, PARAMS(param_bytes(BYTES_OF(stretch->ledger->account)),
                                                 param_integer(oldest), param_integer(newest),
                                                 param_integer(SLOT_ROWS))));
}

/* A dose may be taken any time from its slot, so the others in that slot may be listed anywhere. */
static struct rows *read_elsewhere(const struct stretch *stretch)
{
    struct list slotted = list_by_slot(stretch);
    struct rows *rows = read_slots(stretch, &slotted, true);
    if (rows_count(rows) >= SLOT_ROWS) {
        rows_free(rows);
        rows = read_slots(stretch, &slotted, false);
    }
    list_free(&slotted);
    return rows;
}

/* How many it can own: those whose reach lies within what was read, but enough to get on. */
static size_t most_owned(const struct stretch *stretch)
{
    if (stretch->walked < STRETCH_ROWS)
        return stretch->walked;
    int64_t oldest = stretch->sketches[stretch->walked - 1].position.at;
    size_t owned = 0;
    while (stretch->sketches[owned].position.at - stretch->sketches[owned].reach > oldest)
        owned++;
    return owned > OWNED_LEAST ? owned : OWNED_LEAST;
}

/* A long window may reach past the whole walk, as a weekly dose's does over a pump's doses. */
static struct rows *read_beyond(const struct stretch *stretch)
{
    if (stretch->walked < STRETCH_ROWS)
        return NULL;
    const struct position *last = &stretch->sketches[stretch->walked - 1].position;
    CLEANUP(list_free) struct list asked = {0};
    auto_columns subjects = {0};
    for (size_t i = most_owned(stretch); i-- > 0;) {
        struct sketch *owner = &stretch->sketches[i];
        int64_t earliest = owner->position.at - owner->reach;
        bool is_wanted = owner->happened && earliest <= last->at;
        for (size_t j = 0; is_wanted && j < asked.count; j++)
            is_wanted = compare_subjects(owner, asked.items[j]) != 0;
        if (!is_wanted)
            continue;
        list_add(&asked, owner);
        columns_add(&subjects, PARAMS(param_bytes(owner->subject), param_integer(earliest)));
    }
    if (!subjects.rows)
        return NULL;
    return db_run(stretch->ledger->db, &sql_review_beyond,
                  columns_params(&subjects, PARAMS(param_bytes(BYTES_OF(stretch->ledger->account)),
                                                   param_integer(last->at), param_uuid(&last->id),
                                                   param_integer(BEYOND_ROWS))));
}

static void add_member(struct stretch *stretch, const struct sketch *sketch,
                       const struct rows *rows, size_t row)
{
    grouping_add(stretch->grouping, &sketch->position, rows_integer(rows, row, WALKED_ROW_BORN),
                 rows_bytes(rows, row, WALKED_ROW_DISMISSALS));
}

static int compare_positions(const void *left, const void *right)
{
    return position_order(left, right);
}

/* Adds those of the rows that it does not have. */
static void add_rows(struct stretch *stretch, const struct rows *rows)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct sketch sketch = sketch_of(stretch, rows, row);
        if (bsearch(&sketch, stretch->sketches, stretch->ordered, sizeof sketch, compare_positions))
            continue;
        stretch->sketches[stretch->count++] = sketch;
        add_member(stretch, &sketch, rows, row);
    }
}

static void gather(struct stretch *stretch, const struct rows *walk, const struct rows *beyond,
                   const struct rows *elsewhere)
{
    size_t capacity = stretch->walked + rows_count(beyond) + rows_count(elsewhere);
    stretch->grouping = grouping_new(capacity);
    for (size_t row = 0; row < stretch->walked; row++)
        add_member(stretch, &stretch->sketches[row], walk, row);
    if (capacity > stretch->walked)
        stretch->sketches = memory_resize(stretch->sketches, capacity * sizeof *stretch->sketches);
    add_rows(stretch, beyond);
    stretch->ordered = stretch->count;
    add_rows(stretch, elsewhere);
}

static void chain_slots(struct stretch *stretch)
{
    struct list slotted = list_by_slot(stretch);
    struct sketch *previous = NULL;
    for (size_t i = 0; i < slotted.count; previous = slotted.items[i++]) {
        struct sketch *sketch = slotted.items[i];
        sketch->first_in_slot = sketch;
        if (previous && share_slot(previous, sketch)) {
            sketch->first_in_slot = previous->first_in_slot;
            previous->next_in_slot = sketch;
        }
    }
    list_free(&slotted);
}

/* Of two of one subject that are near. What happened without a slot, as a button's press does, may
 * be the answer to one that is near it. */
static bool may_pair(const struct sketch *owner, const struct sketch *other)
{
    if (owner->happened != other->happened)
        return owner->reach && (!owner->has_slot || !other->has_slot);
    return owner->happened || !owner->has_slot || share_slot(owner, other);
}

/* The next in order after `other` that has the owner's subject and is within its reach. */
static struct sketch *next_near(const struct stretch *stretch, const struct sketch *owner,
                                struct sketch *other)
{
    while (++other < stretch->sketches + stretch->ordered &&
           owner->position.at - other->position.at <= owner->reach)
        if (!compare_subjects(owner, other) && may_pair(owner, other))
            return other;
    return NULL;
}

/* Of two that are near: whether it depends on what is sealed. */
static bool depends_on_content(const struct sketch *owner, const struct sketch *other)
{
    return owner->happened == other->happened &&
           (!owner->happened || (!owner->reach && !share_slot(owner, other)));
}

static void open_wanted(struct stretch *stretch, size_t owned)
{
    struct sketch *end = stretch->sketches + stretch->ordered;
    for (struct sketch *owner = stretch->sketches; owner < stretch->sketches + owned; owner++)
        for (struct sketch *other = owner; (other = next_near(stretch, owner, other));)
            if (depends_on_content(owner, other))
                owner->is_wanted = other->is_wanted = true;
    for (struct sketch *sketch = stretch->sketches; sketch < end; sketch++)
        if (sketch->is_wanted)
            ledger_want_id(stretch->ledger, bytes_from(uuid_format(&sketch->position.id).text));
    ledger_fetch(stretch->ledger);
    for (struct sketch *sketch = stretch->sketches; sketch < end; sketch++)
        if (sketch->is_wanted)
            sketch->record = ledger_record(stretch->ledger, stretch->kind,
                                           bytes_from(uuid_format(&sketch->position.id).text));
}

static void pair(struct stretch *stretch, enum warning code, const struct sketch *owner,
                 const struct sketch *other)
{
    size_t number = (size_t)(other - stretch->sketches);
    if (grouping_pair(stretch->grouping, code, (size_t)(owner - stretch->sketches), number) &&
        number < stretch->walked && number > stretch->furthest)
        stretch->furthest = number;
}

/* Two records that got their time from the server may be equal by chance. */
static bool is_resent(const struct record *left, const struct record *right)
{
    return json_equal(left->source, right->source) && json_equal(left->content, right->content) &&
           !(left->kind->lacks_time && left->kind->lacks_time(left->accepted));
}

static bool differ_in_outcome(const struct sketch *left, const struct sketch *right)
{
    return left->happened != right->happened ||
           (!left->happened && left->record && right->record &&
            !json_equal(json_object_get(left->record->content, "outcome"),
                        json_object_get(right->record->content, "outcome")));
}

/* So that all the records of a slot with several outcomes come as one group. */
static void find_contested(struct stretch *stretch, size_t owned)
{
    for (struct sketch *owner = stretch->sketches; owner < stretch->sketches + owned; owner++) {
        for (const struct sketch *other = owner->first_in_slot; other && !owner->happened;
             other = other->next_in_slot)
            owner->is_contested |= differ_in_outcome(owner, other);
        for (struct sketch *other = owner; (other = next_near(stretch, owner, other));)
            if (owner->happened != other->happened)
                (owner->happened ? other : owner)->is_contested = true;
    }
}

/* Of two that are near. WARNING_COUNT if they are no pair. */
static enum warning code_of(const struct stretch *stretch, const struct sketch *owner,
                            const struct sketch *other)
{
    if (owner->happened != other->happened || owner->is_contested)
        return WARNING_CONFLICTING_OUTCOME;
    if (!depends_on_content(owner, other))
        return WARNING_POSSIBLE_DUPLICATE;
    if (!owner->record || !other->record)
        return WARNING_COUNT;
    if (stretch->kind->same_reading && warnings_is_relayed(owner->record, other->record))
        return WARNING_SAME_MEASUREMENT;
    if (owner->position.at == other->position.at && is_resent(owner->record, other->record))
        return WARNING_ROTATING_IDENTITY;
    return !owner->happened && owner->has_slot ? WARNING_POSSIBLE_DUPLICATE : WARNING_COUNT;
}

static void pair_near(struct stretch *stretch, struct sketch *owner)
{
    for (struct sketch *other = owner; (other = next_near(stretch, owner, other));) {
        enum warning code = code_of(stretch, owner, other);
        if (code != WARNING_COUNT)
            pair(stretch, code, owner, other);
    }
}

/* Of two that happened, the newer owns the pair. Otherwise the one that did not happen owns it,
 * since only records that happened can be looked up by slot. */
static void pair_in_slot(struct stretch *stretch, const struct sketch *owner)
{
    enum warning code = owner->happened ? WARNING_POSSIBLE_DUPLICATE : WARNING_CONFLICTING_OUTCOME;
    for (const struct sketch *other = owner->happened ? owner->next_in_slot : owner->first_in_slot;
         other; other = other->next_in_slot)
        if (other->happened)
            pair(stretch, code, owner, other);
}

/* Returns how many it owns. */
static size_t pair_owned(struct stretch *stretch)
{
    size_t most = most_owned(stretch);
    size_t least = most == stretch->walked ? most : most - CUT_LEEWAY;
    open_wanted(stretch, most);
    if (stretch->kind->occurrence)
        find_contested(stretch, most);
    size_t owned = 0;
    for (; owned < least || (owned < most && stretch->furthest >= owned); owned++) {
        pair_near(stretch, &stretch->sketches[owned]);
        pair_in_slot(stretch, &stretch->sketches[owned]);
    }
    return owned;
}

struct stretch_result stretch_find(struct ledger *ledger, const struct kind *kind,
                                   const struct position *start)
{
    auto_rows walk = db_run(ledger->db, &sql_review_walk,
                            PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(kind->id),
                                   param_integer(start->at), param_uuid(&start->id),
                                   param_integer(STRETCH_ROWS)));
    struct stretch stretch = {ledger, kind};
    stretch.walked = stretch.ordered = stretch.count = rows_count(walk);
    stretch.sketches = memory_zeroed(stretch.walked, sizeof *stretch.sketches);
    for (size_t row = 0; row < stretch.walked; row++)
        stretch.sketches[row] = sketch_of(&stretch, walk, row);
    auto_rows elsewhere = stretch.walked ? read_elsewhere(&stretch) : NULL;
    auto_rows beyond = read_beyond(&stretch);
    gather(&stretch, walk, beyond, elsewhere);
    chain_slots(&stretch);
    size_t owned = pair_owned(&stretch);

    struct stretch_result result = {stretch.grouping, stretch.walked, owned < stretch.walked};
    if (result.has_next)
        result.next = stretch.sketches[owned].position;
    free(stretch.sketches);
    ledger_forget(ledger);
    return result;
}

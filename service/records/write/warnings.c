#include "records/write/warnings.h"

#include "records/ledger/dismissals.h"
#include "records/ledger/row.h"

enum {
    IDS_SHOWN = 5
};

static const struct {
    const struct query *query;
    enum warning warning;
} probe_types[PROBE_COUNT] = {
    [PROBE_NEARBY] = {&sql_record_nearby, WARNING_POSSIBLE_DUPLICATE},
    [PROBE_SLOT] = {&sql_record_same_slot, WARNING_POSSIBLE_DUPLICATE},
    [PROBE_CONTENT] = {&sql_record_same_content, WARNING_ROTATING_IDENTITY},
    [PROBE_HAPPENED_IN_SLOT] = {&sql_record_same_slot, WARNING_CONFLICTING_OUTCOME},
    [PROBE_OMITTED_IN_SLOT] = {&sql_record_omitted, WARNING_CONFLICTING_OUTCOME},
    [PROBE_READING] = {&sql_record_readings, WARNING_SAME_MEASUREMENT},
    [PROBE_NAMESAKE] = {&sql_record_marks, WARNING_SAME_NAME},
    [PROBE_OWN_MARKS] = {&sql_record_marks},
};

const char *warning_code(enum warning warning)
{
    static const char *const codes[WARNING_COUNT] = {
        [WARNING_POSSIBLE_DUPLICATE] = "possible_duplicate",
        [WARNING_ROTATING_IDENTITY] = "rotating_identity",
        [WARNING_IDENTITY_MAY_BE_REUSED] = "identity_may_be_reused",
        [WARNING_AMBIGUOUS_LOCAL_TIME] = "ambiguous_local_time",
        [WARNING_CONFLICTING_OUTCOME] = "conflicting_outcome",
        [WARNING_SAME_NAME] = "same_name",
        [WARNING_SAME_MEASUREMENT] = "same_measurement",
        [WARNING_MERGED] = "merged",
        [WARNING_UNMERGED] = "unmerged",
        [WARNING_UNSEEN_CONTENT] = "unseen_content",
        [WARNING_MEDICATION_DELETED] = "medication_deleted",
        [WARNING_UNTICKED] = "unticked",
        [WARNING_REPLACED_ROW] = "replaced_row",
        [WARNING_MEDICATION_AMBIGUOUS] = "medication_ambiguous",
    };
    return codes[warning];
}

json_t *warnings_ids(const struct write *write, enum warning warning)
{
    for (size_t i = 0; i < json_array_size(write->warnings); i++) {
        const json_t *found = json_array_get(write->warnings, i);
        if (json_text_is(json_object_get(found, "code"), warning_code(warning)))
            return json_object_get(found, "ids");
    }
    return NULL;
}

void warnings_add(struct write *write, enum warning warning, const struct uuid *id)
{
    if (!write->warnings)
        write->warnings = json_array();
    if (!warnings_ids(write, warning))
        json_array_append_new(write->warnings,
                              json_pack("{ss s[]}", "code", warning_code(warning), "ids"));
    json_t *ids = warnings_ids(write, warning);
    if (!id || json_array_size(ids) == IDS_SHOWN)
        return;
    json_auto_t *text = record_id_json(id);
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (json_equal(json_array_get(ids, i), text))
            return;
    json_array_append(ids, text);
}

bool warnings_is_change(const struct write *write)
{
    return (write->status == WRITE_INSERTED || write->status == WRITE_UPDATED) &&
           !record_is_deleted(write->record);
}

bool warnings_is_arrival(const struct write *write)
{
    return warnings_is_change(write) && (write->status == WRITE_INSERTED || write->revived);
}

/* A write is compared with the records that were born before this. */
static int64_t horizon_of(const struct write *write)
{
    return warnings_is_arrival(write) ? write->record->born : write->record->change;
}

int64_t probing_age(const struct probing *probing, const struct record *record)
{
    return probing->ledger->now - record->created_at;
}

int64_t probing_window(const struct probing *probing, const struct record *record)
{
    struct bytes parent_id = json_get_bytes(record->content, kind_parent_field(record->kind));
    const struct record *parent = ledger_record(probing->ledger, record->kind->parent, parent_id);
    if (parent)
        return names_window_of(parent);
    const struct name_index *names = ledger_names(probing->ledger);
    struct uuid id;
    const struct named *named = names && uuid_read(parent_id, &id) ? names_get(names, &id) : NULL;
    return named ? named->window : DEFAULT_WINDOW_MS;
}

static void add_probe(struct probing *probing, enum probe probe, struct write *write,
                      struct bytes match, int64_t centre, int64_t reach)
{
    columns_add(&probing->probes[probe],
                PARAMS(param_integer((int64_t)probing->writes.count),
                       param_bytes(BYTES_OF(probing->ledger->account)),
                       param_integer(horizon_of(write)), param_bytes(match),
                       param_integer(centre - reach), param_integer(centre + reach)));
    list_add(&probing->writes, write);
    list_add(&probing->ledgers, probing->ledger);
}

void probe_same_content(struct probing *probing, struct write *write, int64_t reach_ms)
{
    struct bytes hash = BYTES_OF(write->record->content_hash);
    if (outline_has_hash(probing->ledger->outline, hash, horizon_of(write)))
        add_probe(probing, PROBE_CONTENT, write, hash, record_time(write->record), reach_ms);
}

static void probe_subject(struct probing *probing, enum probe probe, struct write *write,
                          int64_t centre, int64_t reach)
{
    const struct record *record = write->record;
    auto_buffer subject = {0};
    row_subject(probing->ledger->vault, &probing->ledger->account, record->kind, record->content,
                &subject);
    if (outline_has_time(probing->ledger->outline, buffer_bytes(&subject), centre - reach,
                         centre + reach, horizon_of(write)))
        add_probe(probing, probe, write, buffer_bytes(&subject), centre, reach);
}

void probe_same_occurrence(struct probing *probing, struct write *write, int64_t reach_ms)
{
    struct occurrence occurrence = write->kind->occurrence(write->record->content);
    if (occurrence.happened && reach_ms)
        probe_subject(probing, PROBE_NEARBY, write, record_time(write->record), reach_ms);
    if (occurrence.has_slot)
        probe_subject(probing, PROBE_SLOT, write, occurrence.slot, 0);
}

void probe_other_outcome(struct probing *probing, struct write *write)
{
    struct occurrence occurrence = write->kind->occurrence(write->record->content);
    if (!occurrence.happened)
        probe_subject(probing, PROBE_HAPPENED_IN_SLOT, write, record_time(write->record), 0);
    else if (occurrence.has_slot)
        probe_subject(probing, PROBE_OMITTED_IN_SLOT, write, occurrence.slot, 0);
}

void probe_same_name(struct probing *probing, struct write *write)
{
    const struct name_index *names = ledger_names(probing->ledger);
    const struct named *own = names ? names_get(names, &write->record->id) : NULL;
    if (!own || !own->folded)
        return;
    struct list bearers = {0};
    names_list_live(names, own->folded, &bearers);
    for (size_t i = 0, found = 0; i < bearers.count && found < IDS_SHOWN; i++) {
        const struct named *other = bearers.items[i];
        if (other == own || other->kind != own->kind || other->born >= horizon_of(write))
            continue;
        /* Only a record that was there before can have been dismissed. */
        if (write->status == WRITE_INSERTED)
            warnings_add(write, WARNING_SAME_NAME, &other->id);
        else
            add_probe(probing, PROBE_NAMESAKE, write, BYTES_OF(other->id), 0, 0);
        found++;
    }
    list_free(&bearers);
}

void probe_same_reading(struct probing *probing, struct write *write)
{
    probe_subject(probing, PROBE_READING, write, record_time(write->record), READING_WINDOW_MS);
}

bool warnings_is_relayed(const struct record *left, const struct record *right)
{
    return !json_equal(left->source, right->source) &&
           left->kind->same_reading(left->content, right->content);
}

void probing_add(struct probing *probing, struct ledger *ledger, struct write *writes, size_t count)
{
    probing->ledger = ledger;
    for (struct write *write = writes; write < writes + count; write++) {
        if (!write->record)
            continue;
        size_t before = probing->writes.count;
        if (write->kind->warn)
            write->kind->warn(write, probing);
        else if (warnings_is_arrival(write))
            probe_same_content(probing, write, ANY_TIME_MS);
        if (write->status == WRITE_UPDATED && probing->writes.count > before)
            add_probe(probing, PROBE_OWN_MARKS, write, BYTES_OF(write->record->id), 0, 0);
    }
}

bool probing_send(struct probing *probing, struct ledgers ledgers)
{
    for (size_t probe = 0; probe < PROBE_COUNT; probe++)
        ledgers_send_lookup(ledgers, probe_types[probe].query, &probing->probes[probe],
                            &probing->found[probe]);
    return probing->writes.count;
}

/* For each place, the marks of its write's record. The caller frees the array. */
static struct bytes *list_own_marks(const struct probing *probing)
{
    const struct rows *found = probing->found[PROBE_OWN_MARKS];
    void **writes = probing->writes.items;
    struct bytes *marks = memory_zeroed(probing->writes.count, sizeof *marks);
    for (size_t row = 0; row < rows_count(found); row++) {
        int64_t last = rows_integer(found, row, DOUBLE_ROW_PLACE);
        for (int64_t place = last; place >= 0 && writes[place] == writes[last]; place--)
            marks[place] = rows_bytes(found, row, DOUBLE_ROW_DISMISSALS);
    }
    return marks;
}

static void take_doubles(struct probing *probing, const struct rows *found, enum warning warning,
                         const struct bytes *marks)
{
    for (size_t row = 0; row < rows_count(found); row++) {
        int64_t place = rows_integer(found, row, DOUBLE_ROW_PLACE);
        struct uuid id;
        if (rows_copy(found, row, DOUBLE_ROW_ID, &id, sizeof id) &&
            !dismissals_overlap(marks[place], rows_bytes(found, row, DOUBLE_ROW_DISMISSALS)))
            warnings_add(probing->writes.items[place], warning, &id);
    }
}

/* Values are sealed, so these are only candidates. They are opened outside the ledger: the write
 * may have committed, and a neighbour that will not open is no reason to fail it. */
static void take_readings(struct probing *probing, const struct rows *found, enum warning warning,
                          const struct bytes *marks)
{
    for (size_t row = 0; row < rows_count(found); row++) {
        int64_t place = rows_integer(found, row, READING_ROW_PLACE);
        if (dismissals_overlap(marks[place], rows_bytes(found, row, READING_ROW_DISMISSALS)))
            continue;
        struct write *write = probing->writes.items[place];
        struct ledger *ledger = probing->ledgers.items[place];
        struct uuid id = {0};
        rows_copy(found, row, READING_ROW_ID, &id, sizeof id);
        const struct record *other =
            ledger_record(ledger, write->kind, bytes_from(uuid_format(&id).text));
        struct record *opened =
            other ? NULL : row_open(ledger->vault, &ledger->account, found, row);
        other = other ? other : opened;
        if (other && other->kind == write->kind && other->content && write->record->content &&
            warnings_is_relayed(write->record, other))
            warnings_add(write, warning, &id);
        record_free(opened);
    }
}

void probing_finish(struct probing *probing)
{
    auto_free struct bytes *marks = list_own_marks(probing);
    for (size_t probe = 0; probe < PROBE_COUNT; probe++) {
        if (probe == PROBE_READING)
            take_readings(probing, probing->found[probe], probe_types[probe].warning, marks);
        else if (probe != PROBE_OWN_MARKS)
            take_doubles(probing, probing->found[probe], probe_types[probe].warning, marks);
    }
    for (size_t probe = 0; probe < PROBE_COUNT; probe++)
        rows_free(probing->found[probe]);
    list_free(&probing->writes);
    list_free(&probing->ledgers);
    *probing = (struct probing){0};
}

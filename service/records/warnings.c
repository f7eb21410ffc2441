#include "records/warnings.h"

#include "base/instant.h"

#define NEARBY_MS (10 * MINUTE_MS)

enum {
    IDS_SHOWN = 5
};

enum probe {
    PROBE_NEARBY,
    PROBE_SLOT,
    PROBE_ECHO,
    PROBE_COUNT,
};

static const struct {
    const struct query *query;
    enum warning warning;
} probe_types[PROBE_COUNT] = {
    [PROBE_NEARBY] = {&sql_record_nearby, WARNING_POSSIBLE_DUPLICATE},
    [PROBE_SLOT] = {&sql_record_same_slot, WARNING_POSSIBLE_DUPLICATE},
    [PROBE_ECHO] = {&sql_record_echoes, WARNING_ROTATING_IDENTITY},
};

const char *warning_code(enum warning warning)
{
    static const char *const codes[WARNING_COUNT] = {"possible_duplicate", "rotating_identity",
                                                     "identity_may_be_reused",
                                                     "ambiguous_local_time"};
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

static bool gives_no_time(const struct write *write)
{
    return write->kind == &kind_intake && !json_object_get(write->entry, "takenAt") &&
           !json_object_get(write->entry, "scheduledFor");
}

static void add_probe(struct columns *probes, size_t place, const struct record *record,
                      struct bytes match, int64_t centre, int64_t reach)
{
    columns_add(probes, PARAMS(param_integer((int64_t)place), param_integer(record->born),
                               param_bytes(match), param_integer(centre - reach),
                               param_integer(centre + reach)));
}

static void add_probes(const struct ledger *ledger, struct columns probes[PROBE_COUNT],
                       size_t place, const struct write *write)
{
    const struct record *record = write->record;
    int64_t at = record_time(record);
    struct digest echo = ledger_echo(ledger, record);
    /* Each press of a pill button sends the same content, so without a time only a recent record
     * can be a retry. */
    add_probe(&probes[PROBE_ECHO], place, record, BYTES_OF(echo), at,
              gives_no_time(write) ? NEARBY_MS : INSTANT_MAX - INSTANT_MIN);
    if (write->kind != &kind_intake || !intake_is_taken(record->content))
        return;
    auto_buffer medication = {0};
    ledger_subject(ledger, record->content, &medication);
    add_probe(&probes[PROBE_NEARBY], place, record, buffer_bytes(&medication), at, NEARBY_MS);
    int64_t slot = json_get_instant(record->content, "scheduledFor", INT64_MIN);
    if (slot != INT64_MIN)
        add_probe(&probes[PROBE_SLOT], place, record, buffer_bytes(&medication), slot, 0);
}

/* The probes run after the inserts and see only records born earlier, so the entries of a batch
 * warn as if they had been sent one after another. */
void warnings_find(struct ledger *ledger, struct write *writes, size_t count)
{
    struct columns probes[PROBE_COUNT] = {0};
    struct rows *found[PROBE_COUNT] = {0};
    ledger_flush(ledger);
    for (size_t i = 0; i < count; i++) {
        struct write *write = &writes[i];
        if (write->status == WRITE_INSERTED)
            add_probes(ledger, probes, i, write);
        if (write->status == WRITE_DUPLICATE && gives_no_time(write) &&
            ledger->now - write->record->created_at > NEARBY_MS)
            warnings_add(write, WARNING_IDENTITY_MAY_BE_REUSED, &write->record->id);
    }
    for (size_t probe = 0; probe < PROBE_COUNT; probe++)
        ledger_send_columns(ledger, probe_types[probe].query, &probes[probe], &found[probe]);
    db_sync(ledger->db);
    for (size_t probe = 0; probe < PROBE_COUNT; probe++) {
        struct uuid id;
        for (size_t row = 0; row < rows_count(found[probe]); row++)
            if (rows_copy(found[probe], row, 1, &id, sizeof id))
                warnings_add(&writes[rows_integer(found[probe], row, 0)],
                             probe_types[probe].warning, &id);
        rows_free(found[probe]);
    }
}

#include "files/import/exported.h"

static const struct form origin_form = {
    {FIELDS({"recordId", LABEL_FIELD}, {"medicationId", LABEL_FIELD}, {"source", LABEL_FIELD},
            {"revision", &field_integer, .max = SAFE_INTEGER_MAX})}};

static void set_text(json_t *object, const char *name, struct bytes text)
{
    if (text.size)
        json_object_set_new_nocheck(object, name, json_from_bytes(text));
}

static void set_id(json_t *object, const char *name, struct bytes text)
{
    struct uuid id;
    if (uuid_read(text, &id))
        json_object_set_new_nocheck(object, name, record_id_json(&id));
}

/* A restored id may fail the guard, and so does a long number that a spreadsheet has rounded. The
 * record's id then serves. */
static void settle_identity(const struct cells *cells, struct item *item)
{
    static const char *const fields[] = {"externalId", "idempotencyKey"};
    bool has_record = json_has(item->origin, "recordId");
    for (size_t i = 0; has_record && i < COUNT(fields); i++)
        if (json_has(item->entry, fields[i]) &&
            guard_classify(json_get_bytes(item->entry, fields[i])) != SHAPE_STABLE)
            json_object_del(item->entry, fields[i]);
    struct bytes source = cells->of[ROLE_SOURCE];
    if (json_has(item->entry, "externalId") || json_has(item->entry, "idempotencyKey"))
        set_text(item->origin, "source", source.size ? source : bytes_from(DEFAULT_SOURCE));
    else if (has_record)
        set_text(item->entry, "externalId", json_get_bytes(item->origin, "recordId"));
}

/* A spreadsheet may have dropped or rounded the seconds, and writes dates in its own order. */
static bool shows(struct bytes cell, enum date_order order, int64_t wall_ms)
{
    struct cell_time shown;
    return cell_read_time(cell, order, &shown) &&
           llabs(shown.ms + shown.offset_ms - wall_ms) < MINUTE_MS;
}

/* The sheet has a record's time twice, and nothing tells which of the two was edited. */
static void check_local_time(const struct cells *cells, struct item *item)
{
    struct bytes cell = cells->of[ROLE_SHOWN_TAKEN];
    const json_t *outcome = json_object_get(item->entry, "outcome");
    bool is_due = outcome && !json_text_is(outcome, "taken");
    const struct cell_time *time = &item->times[is_due];
    /* No wall time can be read on the first and last days of the calendar. */
    if (!cell.size || !item->has_time[is_due] || time->ms < INSTANT_MIN + 2 * DAY_MS ||
        time->ms > INSTANT_MAX - 2 * DAY_MS)
        return;
    int64_t offset_ms = time->offset_ms;
    cell_read_offset(cells->of[ROLE_UTC_OFFSET], &offset_ms);
    const int64_t walls[] = {time->ms + time->offset_ms, time->ms + offset_ms};
    for (size_t i = 0; i < COUNT(walls); i++)
        for (enum date_order order = ORDER_DMY; order <= ORDER_MDY; order++)
            if (shows(cell, order, walls[i]) ||
                (cell_read_day_and_clock(cell, bytes_from("0:00"), order, &(struct cell_time){0}) &&
                 walls[i] % DAY_MS == 0))
                return;
    issues_add(&item->issues, "localTime", "conflicting_fields",
               "It is not the time in %s. Edit that column too, or empty this cell.",
               item_time_field(item, is_due));
}

void exported_read(const struct cells *cells, struct item *item)
{
    const struct bytes *of = cells->of;
    json_t *origin = item->origin = json_object();
    set_id(origin, "recordId", of[ROLE_RECORD_ID]);
    set_id(origin, "medicationId", of[ROLE_MEDICATION_ID]);
    set_text(item->entry, "idempotencyKey", of[ROLE_IDEMPOTENCY_KEY]);
    settle_identity(cells, item);
    check_local_time(cells, item);
    double revision;
    if (cell_read_number(of[ROLE_REVISION], 0, &revision, &(unsigned){0}) == NUMBER_OK)
        json_object_set_new_nocheck(origin, "revision", json_real(revision));
    else
        set_text(origin, "revision", of[ROLE_REVISION]);
    form_check(&origin_form, origin, &item->issues);

    set_text(item->entry, "utcOffset", of[ROLE_UTC_OFFSET]);
    set_text(item->entry, "timeZone", of[ROLE_TIME_ZONE]);
    json_auto_t *metadata =
        of[ROLE_METADATA].size ? json_read(of[ROLE_METADATA], NULL, NULL) : NULL;
    if (json_is_object(metadata))
        json_object_set_new_nocheck(item->entry, "metadata", json_verbatim(of[ROLE_METADATA]));
    else if (of[ROLE_METADATA].size)
        issues_add(&item->issues, "metadata", "invalid_type", "Must be a JSON object.");
}

void exported_prepare(struct ledger *ledger, const struct item *item)
{
    json_copy_member(item->entry, item->origin, "source");
    json_copy_member(item->entry, item->origin, "revision");
    ledger_want_id(ledger, json_get_bytes(item->origin, "recordId"));
}

struct record *exported_record(struct ledger *ledger, const struct item *item)
{
    return ledger_record(ledger, item->kind, json_get_bytes(item->origin, "recordId"));
}

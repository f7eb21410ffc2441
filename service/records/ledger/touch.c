/* How a record gets its next version. Whatever changes one ends here, so none escapes its history.
 */
#include "base/instant.h"
#include "records/ledger/history.h"
#include "records/ledger/strength.h"

#include <sys/param.h>

/* For this long after a recovery, a new record may be one that was lost and is sent again. */
#define RESENDING_MS (30 * DAY_MS)

int64_t ledger_next_change(struct ledger *ledger)
{
    return ledger->counter = MAX(ledger->counter, ledger->floor) + 1;
}

int64_t ledger_next_version(const struct ledger *ledger, const struct record *record)
{
    int64_t floor = ledger->floor;
    bool may_have_lost_versions = record->born < floor || ledger->now < floor / 1000 + RESENDING_MS;
    return MAX(record->version, may_have_lost_versions ? floor : 0) + 1;
}

void ledger_sign(struct ledger *ledger, struct record *record, enum action action)
{
    json_decref(record->updated_by);
    json_decref(record->updated_by_name);
    record->updated_by = ledger->author_id ? json_string(ledger->author_id) : NULL;
    record->updated_by_name =
        ledger->author_name && *ledger->author_name ? json_string(ledger->author_name) : NULL;
    record->action = action;
    record->updated_at = ledger->now;
    record->shown = json_array_size(record->identities);
    record_note_version(record);
}

/* Asked first, since finding the strength may cost a round trip. */
static bool may_have_other_strength(const struct record *record)
{
    const struct kind *kind = record->kind;
    const json_t *before = record->said.content;
    const json_t *after = record_content(record);
    if (!kind->parent || !after)
        return false;
    const char *parent = kind_parent_field(kind);
    return !before || (record->said.merged_into && !record_is_hidden(record)) ||
           !json_equal(json_object_get(before, parent), json_object_get(after, parent)) ||
           !json_equal(json_object_get(before, kind_time_field(kind, before)),
                       json_object_get(after, kind_time_field(kind, after)));
}

void ledger_touch_lightly(struct ledger *ledger, struct record *record, enum action action)
{
    if (may_have_other_strength(record))
        strength_follow(ledger, record);
    history_note(ledger, record);
    record->change = ledger_next_change(ledger);
    int64_t next = ledger_next_version(ledger, record);
    bool skips = next > record->version + 1;
    record->version = next;
    if (skips) /* Or a lost version would lie between the two, and count as having seen the edit. */
        record->edited = record->version;
    ledger_sign(ledger, record, action);
    /* What was born and deleted since a client last looked is kept from it. But that client may
     * have this record from its first life. */
    if (record_is_deleted(record) && record->first_born) {
        record->born = record->first_born;
        record->first_born = 0;
    }
    ledger_keep(ledger, record);
}

void ledger_touch(struct ledger *ledger, struct record *record)
{
    enum action action = record->said.content ? ACTION_UPDATED : ACTION_REVIVED;
    ledger_touch_lightly(ledger, record, record_content(record) ? action : ACTION_DELETED);
    record->edited = record->version;
}

void ledger_note_return(struct record *record)
{
    record->first_born = record->born;
    record->born = record->change;
}

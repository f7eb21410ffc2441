/* How a record gets its next version. Whatever changes one ends here, so none escapes its history.
 */
#include "records/ledger/history.h"
#include "records/ledger/strength.h"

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
    record->change = ++ledger->counter;
    record->version++;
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

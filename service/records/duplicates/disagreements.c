#include "records/duplicates/disagreements.h"

#include "records/ledger/merge.h"

enum {
    NOTES_LIMIT = 32 /* Of one record. The oldest gives way. */
};

static const char *const codes[] = {
    [DISAGREEMENT_UNTICKED] = "unticked", [DISAGREEMENT_EDITED] = "edited",
    [DISAGREEMENT_VANISHED] = "vanished", [DISAGREEMENT_REPLACED] = "replaced_row",
    [DISAGREEMENT_RENAMED] = "renamed",
};

static bool has_code(const json_t *note, enum disagreement_code code)
{
    return json_text_is(json_object_get(note, "code"), codes[code]);
}

/* These tell what the last file said of the record's own row, so there is one at most. */
static bool is_of_row(const json_t *note)
{
    return has_code(note, DISAGREEMENT_UNTICKED) || has_code(note, DISAGREEMENT_EDITED) ||
           has_code(note, DISAGREEMENT_VANISHED);
}

bool disagreement_is_rename(const json_t *note)
{
    return has_code(note, DISAGREEMENT_RENAMED) && !json_has(note, "other");
}

bool disagreement_is_dismissed(const json_t *note)
{
    return json_text_is(json_object_get(note, "settled"), "dismissed");
}

/* What a person must correct for the disagreement to be over. A new remark is not enough. */
static json_t *basis_of(const struct record *record)
{
    json_t *basis = json_copy(record->content);
    json_object_del(basis, "note");
    if (record->kind->parent)
        json_object_del(basis, kind_parent_field(record->kind));
    return basis;
}

/* By their text, since a number that has been stored may have another type. */
static bool is_same(const json_t *left, const json_t *right)
{
    if (!left || !right)
        return left == right;
    auto_buffer one = {0};
    auto_buffer other = {0};
    json_write_canonical(&one, left);
    json_write_canonical(&other, right);
    return bytes_equal(buffer_bytes(&one), buffer_bytes(&other));
}

static bool covers(const json_t *old, const json_t *note)
{
    if (has_code(note, DISAGREEMENT_VANISHED) && has_code(old, DISAGREEMENT_REPLACED))
        return true;
    static const char *const members[] = {"code", "other", "proposed"};
    for (size_t i = 0; i < COUNT(members); i++)
        if (!is_same(json_object_get(old, members[i]), json_object_get(note, members[i])))
            return false;
    return true;
}

static void drop_row_notes(struct ledger *ledger, struct record *record, bool keeps_dismissed)
{
    json_t *notes = disagreements_of(record);
    for (size_t i = json_array_size(notes); i-- > 0;) {
        const json_t *note = json_array_get(notes, i);
        if (!is_of_row(note) || (keeps_dismissed && disagreement_is_dismissed(note)))
            continue;
        json_array_remove(notes, i);
        ledger_keep(ledger, record);
    }
}

void disagreements_note(struct ledger *ledger, struct record *record,
                        const struct disagreement *disagreement)
{
    json_auto_t *note =
        json_pack("{ss so sO* so* ss*}", "code", codes[disagreement->code], "import",
                  record_id_json(disagreement->import), "proposed", disagreement->proposed, "other",
                  disagreement->other ? record_id_json(disagreement->other) : NULL, "settled",
                  disagreement->is_accepted ? "accepted" : NULL);
    for (size_t i = 0; i < json_array_size(disagreements_of(record)); i++)
        if (covers(json_array_get(disagreements_of(record), i), note))
            return;
    if (is_of_row(note)) {
        drop_row_notes(ledger, record, false);
        json_object_set_new(note, "basis", basis_of(record));
    }
    if (!record->imported)
        record->imported = json_object();
    if (!json_is_array(disagreements_of(record)))
        json_object_set_new(record->imported, "disagreements", json_array());
    json_t *notes = disagreements_of(record);
    if (json_array_size(notes) >= NOTES_LIMIT)
        json_array_remove(notes, 0);
    json_array_append(notes, note);
    ledger_keep(ledger, record);
}

void disagreements_note_agreement(struct ledger *ledger, struct record *record)
{
    drop_row_notes(ledger, record, true);
}

void disagreements_withdraw(struct ledger *ledger, struct record *record, const struct uuid *import)
{
    struct uuid_text id = uuid_format(import);
    json_t *notes = disagreements_of(record);
    for (size_t i = json_array_size(notes); i-- > 0;) {
        if (!json_text_is(json_object_get(json_array_get(notes, i), "import"), id.text))
            continue;
        json_array_remove(notes, i);
        ledger_keep(ledger, record);
    }
}

/* The live record that the note's other one is now, or NULL. */
static const struct record *other_of(struct ledger *ledger, const struct record *record,
                                     const json_t *note)
{
    struct uuid id;
    struct record *other = uuid_read(json_get_bytes(note, "other"), &id)
                               ? ledger_need(ledger, record->kind, &id)
                               : NULL;
    other = other ? merge_survivor(ledger, other) : NULL;
    return other && !record_is_deleted(other) ? other : NULL;
}

/* A replaced record whose other one is gone is still one that the app no longer has. */
static bool is_open(const struct record *record, const json_t *note, const struct record *other)
{
    if (json_has(note, "settled") || (other && other == record))
        return false;
    if (has_code(note, DISAGREEMENT_RENAMED))
        return other || !json_has(note, "other");
    if (has_code(note, DISAGREEMENT_REPLACED))
        return true;
    json_auto_t *basis = basis_of(record);
    return is_of_row(note) && is_same(basis, json_object_get(note, "basis"));
}

json_t *disagreements_find_open(struct ledger *ledger, const struct record *record,
                                const struct record **other)
{
    json_t *notes = record_is_deleted(record) ? NULL : disagreements_of(record);
    for (size_t i = json_array_size(notes); i-- > 0;) {
        json_t *note = json_array_get(notes, i);
        *other = other_of(ledger, record, note);
        if (is_open(record, note, *other))
            return note;
    }
    return NULL;
}

json_t *disagreements_group(struct ledger *ledger, const struct record *record)
{
    const struct record *other = NULL;
    const json_t *note = disagreements_find_open(ledger, record, &other);
    if (!note)
        return NULL;
    bool is_left_alone = !other && has_code(note, DISAGREEMENT_REPLACED);
    json_t *ids = json_pack("[o]", record_id_json(&record->id));
    if (other)
        json_array_insert_new(ids, other->born > record->born, record_id_json(&other->id));
    return json_pack("{ss ss so sO* sO*}", "kind", record->kind->name, "code",
                     is_left_alone ? codes[DISAGREEMENT_VANISHED] : json_get_text(note, "code"),
                     "ids", ids, "importId", json_object_get(note, "import"), "proposed",
                     json_object_get(note, "proposed"));
}

void disagreements_dismiss(struct ledger *ledger, struct record *record, const struct uuid *ids,
                           size_t count)
{
    size_t index;
    json_t *note;
    json_array_foreach(disagreements_of(record), index, note) {
        const struct record *other = other_of(ledger, record, note);
        bool is_meant =
            other ? bsearch(&other->id, ids, count, sizeof *ids, uuid_compare) != NULL : count == 1;
        if (!is_meant || (other && other == record) || json_has(note, "settled"))
            continue;
        json_object_set_new(note, "settled", json_string("dismissed"));
        ledger_keep(ledger, record);
    }
}

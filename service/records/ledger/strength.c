#include "records/ledger/strength.h"

#include "base/text.h"
#include "records/ledger/merge.h"
#include "records/ledger/parent.h"

#include <sys/param.h>

/* A medication's strengths, borrowed. */
struct timeline {
    bool is_known; /* False once the medication is wiped. */
    json_t *latest;
    const json_t *earlier;
};

static char *compact(const json_t *strength)
{
    char *text = text_fold(strength ? json_text(strength) : bytes_from(""));
    char *end = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ')
            *end++ = *at;
    *end = '\0';
    return text;
}

bool strength_equal(const json_t *left, const json_t *right)
{
    if (left == right || json_equal(left, right))
        return true;
    auto_free char *left_text = compact(left);
    auto_free char *right_text = compact(right);
    return !strcmp(left_text, right_text);
}

static bool differ(const json_t *left, const json_t *right)
{
    return (left || right) && !json_equal(left, right);
}

static int64_t end_of(const json_t *entry)
{
    return json_get_instant(entry, "until", INSTANT_MIN);
}

static json_t *last_of(const json_t *list)
{
    return json_array_get(list, json_array_size(list) - 1);
}

/* Ends the list at `since`: the entry in force until then lasts to it, and later ones go. */
static void end_at(json_t *earlier, int64_t since)
{
    while (json_array_size(earlier) > 1 &&
           end_of(json_array_get(earlier, json_array_size(earlier) - 2)) >= since)
        json_array_remove(earlier, json_array_size(earlier) - 1);
    json_object_set_new(last_of(earlier), "until", json_instant(since));
}

static json_t *strengths_after(const struct ledger *ledger, const struct record *medication,
                               const json_t *entry, const json_t *content)
{
    const json_t *before = record_content(medication);
    json_t *former = json_object_get(before, STRENGTH_FIELD);
    json_t *latest = json_object_get(content, STRENGTH_FIELD);
    bool is_revived = !before && medication->action != ACTION_CREATED;
    bool changes = before && differ(former, latest);
    if (!changes && !is_revived && !json_get_text(entry, STRENGTH_SINCE_FIELD))
        return json_incref(medication->strengths);

    json_auto_t *earlier =
        medication->strengths ? json_deep_copy(medication->strengths) : json_array();
    if (is_revived)
        json_array_append_new(earlier, json_pack("{sb}", "wiped", true));
    else if (changes || !json_array_size(earlier))
        json_array_append_new(earlier, json_pack("{sO*}", STRENGTH_FIELD, changes ? former : NULL));
    end_at(earlier, json_get_instant(entry, STRENGTH_SINCE_FIELD, ledger->now));
    /* A change that has been taken back was none. */
    const json_t *last = last_of(earlier);
    if (!json_get_flag(last, "wiped") && !differ(json_object_get(last, STRENGTH_FIELD), latest))
        json_array_remove(earlier, json_array_size(earlier) - 1);
    if (json_array_size(earlier) > STRENGTHS_LIMIT) {
        json_array_remove(earlier, 0);
        json_object_del(json_array_get(earlier, 0), STRENGTH_FIELD);
        json_object_set_new(json_array_get(earlier, 0), "wiped", json_true());
    }
    return json_array_size(earlier) ? json_incref(earlier) : NULL;
}

bool strength_apply(const struct ledger *ledger, struct record *medication, const json_t *entry,
                    const json_t *content)
{
    if (!medication->kind->reference)
        return false;
    json_auto_t *before = medication->strengths;
    medication->strengths = strengths_after(ledger, medication, entry, content);
    return differ(before, medication->strengths);
}

void strength_touch(struct ledger *ledger, struct record *medication)
{
    const json_t *before = medication->said.strengths;
    const json_t *after = medication->strengths;
    /* A revival keeps what its doses show. */
    bool reaches_doses = medication->kind->reference && medication->said.content &&
                         (differ(before, after) ||
                          differ(json_object_get(medication->said.content, STRENGTH_FIELD),
                                 json_object_get(record_content(medication), STRENGTH_FIELD)));
    /* Doses of format 2 hold no strength, so the first change goes through them all. */
    int64_t from = json_array_size(after) < json_array_size(before)
                       ? INSTANT_MIN
                       : MIN(end_of(last_of(before)), end_of(last_of(after)));
    ledger_touch(ledger, medication);
    if (reaches_doses)
        parent_update_children(ledger, merge_survivor(ledger, medication), from);
}

void strength_change(struct ledger *ledger, struct record *medication, json_t *dose, int64_t since)
{
    json_auto_t *entry = json_pack("{so}", STRENGTH_SINCE_FIELD, json_instant(since));
    json_t *content = json_copy(medication->content);
    if (dose)
        json_object_set(content, STRENGTH_FIELD, dose);
    else
        json_object_del(content, STRENGTH_FIELD);
    strength_apply(ledger, medication, entry, content);
    record_set_content(medication, content);
    strength_touch(ledger, medication);
}

static struct timeline timeline_of(struct ledger *ledger, const struct kind *kind,
                                   struct bytes text)
{
    struct uuid id;
    if (!uuid_read(text, &id))
        return (struct timeline){0};
    const struct record *medication = ledger_record(ledger, kind, text);
    const struct name_index *names = medication ? NULL : ledger_names(ledger);
    const struct named *named = names ? names_get(names, &id) : NULL;
    if (named && !named->deleted)
        return (struct timeline){true, named->strength, named->strengths};
    if (!medication)
        medication = ledger_need(ledger, kind, &id);
    const json_t *said = medication ? record_content(medication) : NULL;
    return said ? (struct timeline){true, json_object_get(said, STRENGTH_FIELD),
                                    medication->strengths}
                : (struct timeline){0};
}

static json_t *strength_at(const struct timeline *timeline, const struct record *dose)
{
    if (!timeline->is_known)
        return dose->strength;
    int64_t time = timeline->earlier ? record_time(dose) : 0;
    size_t index;
    const json_t *entry;
    json_array_foreach(timeline->earlier, index, entry) {
        if (time >= end_of(entry))
            continue;
        if (!json_get_flag(entry, "wiped"))
            return json_object_get(entry, STRENGTH_FIELD);
        if (dose->strength)
            return dose->strength;
    }
    return timeline->latest;
}

static bool has_had(const struct timeline *timeline, const json_t *strength)
{
    size_t index;
    const json_t *entry;
    json_array_foreach(timeline->earlier, index, entry)
        if (strength_equal(json_object_get(entry, STRENGTH_FIELD), strength))
            return true;
    return strength_equal(timeline->latest, strength);
}

/* A merge of 5 mg into 10 mg doubles no dose. A mere copy's doses follow their survivor. */
json_t *strength_of(struct ledger *ledger, const struct record *dose)
{
    const struct kind *kind = dose->kind->parent;
    if (!kind || !record_content(dose))
        return NULL;
    struct timeline shown = timeline_of(
        ledger, kind, json_get_bytes(record_content(dose), kind_parent_field(dose->kind)));
    struct timeline home = timeline_of(ledger, kind, json_text(dose->home));
    json_t *own = dose->home ? strength_at(&home, dose) : NULL;
    return own && !has_had(&shown, own) ? own : strength_at(&shown, dose);
}

bool strength_follow(struct ledger *ledger, struct record *dose)
{
    json_auto_t *before = dose->strength;
    dose->strength = json_incref(strength_of(ledger, dose));
    return differ(before, dose->strength);
}

const json_t *strength_first(const struct record *medication)
{
    return json_object_get(medication->strengths ? json_array_get(medication->strengths, 0)
                                                 : medication->content,
                           STRENGTH_FIELD);
}

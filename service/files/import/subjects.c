#include "files/import/subjects.h"

#include "base/text.h"
#include "files/import/cycle.h"
#include "files/import/derive.h"
#include "records/forms.h"
#include "records/ledger/merge.h"
#include "records/ledger/parent.h"
#include "records/write/write.h"

#include <search.h>

static void free_subject(void *pointer)
{
    struct subject *subject = pointer;
    free(subject->key);
    json_decref(subject->given);
    json_decref(subject->name);
    buffer_free(&subject->stems);
    free(subject);
}

void subjects_free(struct subjects *subjects)
{
    tdestroy(subjects->tree, free_subject);
    json_decref(subjects->created);
    json_decref(subjects->exported);
    json_decref(subjects->copies);
    json_decref(subjects->renamed);
    json_decref(subjects->distinct);
    json_decref(subjects->stored);
    list_free(&subjects->all);
}

static int compare_subjects(const void *one, const void *other)
{
    const struct subject *left = one;
    const struct subject *right = other;
    return left->kind != right->kind ? left->kind->id - right->kind->id
                                     : strcmp(left->key, right->key);
}

const struct named *subjects_find(struct subjects *subjects, const json_t *name,
                                  const struct problem **problem)
{
    const struct named *named = names_find(ledger_names(subjects->ledger), &kind_medication,
                                           json_text(name), NULL, problem);
    if (!named && *problem == kind_medication.reference->ambiguous)
        named =
            parent_settle_tie(subjects->ledger, &kind_medication, json_text(name), &(bool){false});
    return named;
}

/* The medication that an import has created under that id, or NULL. */
static const struct record *imported_as(struct subjects *subjects, const json_t *external_id)
{
    auto_identity identity = identity_new(
        (struct identity_scope){kind_medication.name, json_string_value(subjects->source)},
        json_text(external_id));
    const struct binding *binding = identity ? ledger_want(subjects->ledger, identity) : NULL;
    ledger_fetch(subjects->ledger);
    return binding ? binding->record : NULL;
}

/* The end of its merges. NULL only after a fault. */
static struct record *survivor_of(struct subjects *subjects, const struct named *named)
{
    struct record *record = ledger_need(subjects->ledger, &kind_medication, &named->id);
    return record ? merge_survivor(subjects->ledger, record) : NULL;
}

/* Whether a person has said what this name with a mark means: by creating a medication of that
 * name, whose mark is then a strength, or by renaming or merging the one that an import made. */
static bool is_meant(struct subjects *subjects, const struct named *named, struct bytes name)
{
    const struct record *survivor = survivor_of(subjects, named);
    if (!survivor || json_array_size(survivor->links) ||
        (!named->deleted &&
         !names_is_current(ledger_names(subjects->ledger), &kind_medication, name)))
        return true;
    json_auto_t *id = derive_medication_id(name);
    const struct record *made = imported_as(subjects, id);
    return !made || uuid_compare(&made->id, &named->id) != 0;
}

const struct stem *subject_stem(const struct subject *subject, const struct uuid *id)
{
    const struct stem *stems = (const struct stem *)subject->stems.data;
    for (size_t i = 0; i < subject->stems.size / sizeof *stems; i++)
        if (!uuid_compare(&stems[i].id, id))
            return &stems[i];
    return NULL;
}

static void add_stem(struct subject *subject, struct stem stem)
{
    if (!subject_stem(subject, &stem.id))
        buffer_add(&subject->stems, BYTES_OF(stem));
}

/* The copy of an exported medication has the original's id for its externalId. */
static void add_medication(struct subject *subject, const struct record *medication)
{
    struct stem stem = {medication->id, medication->id};
    add_stem(subject, stem);
    const json_t *identity = json_array_get(medication->identities, 0);
    if (json_text_is(json_object_get(identity, "source"), "import:semel") &&
        uuid_read(json_get_bytes(identity, "externalId"), &stem.id))
        add_stem(subject, stem);
}

/* The medication of that name with all that is merged with it, its copies, and whatever else had
 * the name before a merge or a deletion, which leaves the doses. */
static void add_stems(struct subjects *subjects, struct subject *subject, const json_t *name)
{
    struct ledger *ledger = subjects->ledger;
    const struct named *named = subjects_find(subjects, name, &(const struct problem *){NULL});
    struct record *survivor = named ? survivor_of(subjects, named) : NULL;
    struct list family = {0};
    if (survivor) {
        add_medication(subject, ledger_need(ledger, &kind_medication, &named->id));
        merge_list_family(ledger, survivor, &family);
    }
    for (size_t i = 0; i < family.count; i++)
        add_medication(subject, family.items[i]);
    list_free(&family);

    struct list bearers = {0};
    names_list_bearers(ledger_names(ledger), json_text(name), &bearers);
    for (size_t i = 0; i < bearers.count; i++) {
        const struct named *bearer = bearers.items[i];
        bool is_copy = named && !strcmp(bearer->folded, named->folded);
        const struct record *other =
            bearer->deleted || is_copy ? ledger_need(ledger, &kind_medication, &bearer->id) : NULL;
        if (other)
            add_medication(subject, other);
    }
    list_free(&bearers);
}

static void group_by(struct subject *subject, const char *text)
{
    struct digest digest = crypto_sha256(bytes_from(text));
    memcpy(&subject->group, &digest, sizeof subject->group);
    subject->group.bytes[0] ^= (uint8_t)subject->kind->id;
}

/* If the account has a medication of the new name too, that one gets the new rows. */
static void rename_subject(struct subjects *subjects, struct subject *subject,
                           const struct uuid *medication)
{
    const struct named *old = names_get(ledger_names(subjects->ledger), medication);
    if (!old || !old->name)
        return;
    json_auto_t *name = json_string(old->name);
    add_stems(subjects, subject, name);
    if (names_is_current(ledger_names(subjects->ledger), &kind_medication,
                         json_text(subject->name)))
        return;
    json_decref(subject->name);
    subject->name = json_incref(name);
    subject->medication = subject->group = *medication;
}

void subjects_rename(struct subjects *subjects, struct uuid group, const struct uuid *medication)
{
    for (size_t i = 0; i < subjects->all.count; i++)
        if (!uuid_compare(&((struct subject *)subjects->all.items[i])->group, &group))
            rename_subject(subjects, subjects->all.items[i], medication);
    json_object_clear(subjects->stored);
}

static bool is_subject_of(const struct subject *subject, const struct kind *kind, const char *text)
{
    struct uuid id;
    if (subject->kind != kind || !kind->parent)
        return subject->kind == kind && !strcmp(subject->key, text);
    return uuid_read(bytes_from(text), &id) &&
           (!uuid_compare(&subject->group, &id) || subject_stem(subject, &id));
}

const struct subject *subjects_find_stored(struct subjects *subjects, const struct record *record)
{
    const char *text = json_get_text(record->content, record->kind->subject->name);
    if (!subjects->stored)
        subjects->stored = json_object();
    if (!json_has(subjects->stored, text)) {
        size_t place = 0;
        while (place < subjects->all.count &&
               !is_subject_of(subjects->all.items[place], record->kind, text))
            place++;
        json_object_set_new_nocheck(subjects->stored, text, json_integer((json_int_t)place));
    }
    size_t place = (size_t)json_get_integer(subjects->stored, text, 0);
    return place < subjects->all.count ? subjects->all.items[place] : NULL;
}

/* Whichever way a mark is read, earlier imports may have read it the other way. */
static void resolve_medication(struct subjects *subjects, struct subject *subject, json_t *given,
                               bool marks_cycles)
{
    const struct problem *problem = NULL;
    const struct named *named = subjects_find(subjects, given, &problem);
    struct cycle cycle;
    bool has_mark = marks_cycles && cycle_read(json_text(given), &cycle);
    json_auto_t *plain = has_mark ? json_from_bytes(cycle.name) : NULL;
    bool is_day = has_mark &&
                  cycle_is_day(subjects->sightings, &cycle,
                               names_is_current(ledger_names(subjects->ledger), &kind_medication,
                                                cycle.name)) &&
                  !(named && is_meant(subjects, named, json_text(given)));
    subject->name = json_incref(is_day ? plain : given);
    subject->given = json_incref(subject->name);
    add_stems(subjects, subject, given);
    if (has_mark)
        add_stems(subjects, subject, plain);
    named = subjects_find(subjects, subject->name, &problem);
    const struct record *survivor = named ? survivor_of(subjects, named) : NULL;
    auto_free char *folded = text_fold(json_text(subject->name));
    if (survivor) {
        subject->medication = named->id;
        subject->group = survivor->id;
    } else {
        group_by(subject, folded);
    }
    struct uuid renamed;
    if (uuid_read(json_get_bytes(subjects->renamed, folded), &renamed))
        rename_subject(subjects, subject, &renamed);
}

struct subject *subjects_of(struct subjects *subjects, const struct item *item)
{
    json_t *name = json_object_get(item->entry, item_name_field(item));
    struct bytes text = json_text(name);
    struct subject probe = {
        item->kind->parent ? text_fold(text) : memory_text(text.data, text.size), item->kind};
    struct subject *subject = tree_find(&subjects->tree, &probe, compare_subjects);
    if (subject) {
        free(probe.key);
        return subject;
    }
    subject = memory_new(sizeof *subject);
    *subject = probe;
    tree_add(&subjects->tree, subject, compare_subjects);
    list_add(&subjects->all, subject);
    if (item->kind->parent) {
        resolve_medication(subjects, subject, name, item->layout->marks_cycles);
        return subject;
    }
    subject->name = json_incref(name);
    add_stem(subject, (struct stem){0});
    group_by(subject, subject->key);
    return subject;
}

static const struct record *create(struct subjects *subjects, json_t *name, json_t *dose,
                                   json_t *external_id)
{
    subjects->too_many |= json_array_size(subjects->created) == NEW_MEDICATIONS_LIMIT;
    if (subjects->too_many)
        return NULL;
    json_auto_t *entry = json_pack("{sO sO sO}", "name", name, "externalSource", subjects->source,
                                   "externalId", external_id);
    auto_issues issues = {0};
    const struct field *dose_field = form_find(&forms_of(&kind_medication)->complete, "dose");
    if (dose && field_accepts(dose_field, json_text(dose), &issues))
        json_object_set(entry, "dose", dose);
    struct write write = {&kind_medication, entry, subjects->policy};
    /* At once, since the identities of its rows are derived from its id. */
    write_prepare(subjects->ledger, &write);
    ledger_fetch(subjects->ledger);
    write_apply(subjects->ledger, &write);
    json_decref(write.warnings);
    if (write.status != WRITE_INSERTED)
        return NULL;
    if (!subjects->created)
        subjects->created = json_array();
    json_array_append(subjects->created, name);
    return write.record;
}

void subjects_create(struct subjects *subjects, json_t *name, json_t *dose)
{
    json_auto_t *id = derive_medication_id(json_text(name));
    create(subjects, name, dose, id);
}

/* Two medications of one name in the export stay two. One that the account had before is used. */
static json_t *find_exported(struct subjects *subjects, const struct item *dose, bool may_create)
{
    json_t *id = json_object_get(dose->origin, "medicationId");
    json_t *name = json_object_get(dose->entry, "medicationName");
    const struct record *record =
        ledger_fetch_record(subjects->ledger, &kind_medication, json_text(id));
    if (record || (record = imported_as(subjects, id)))
        return record_id_json(&record->id);
    const struct problem *problem = NULL;
    const struct named *named = subjects_find(subjects, name, &problem);
    auto_free char *folded = text_fold(json_text(name));
    if ((named || problem != &problem_medication_not_found) && !json_has(subjects->copies, folded))
        return json_null();
    record = may_create ? create(subjects, name, dose->medication_dose, id) : NULL;
    if (record)
        json_object_set_nocheck(subjects->copies, folded, json_true());
    return record ? record_id_json(&record->id) : NULL;
}

json_t *subjects_exported(struct subjects *subjects, const struct item *dose, bool may_create)
{
    const char *id = json_get_text(dose->origin, "medicationId");
    if (!id)
        return NULL;
    if (!subjects->exported) {
        subjects->exported = json_object();
        subjects->copies = json_object();
    }
    json_t *found = json_object_get(subjects->exported, id);
    if (!found && (found = find_exported(subjects, dose, may_create)))
        json_object_set_new_nocheck(subjects->exported, id, found);
    return json_is_string(found) ? found : NULL;
}

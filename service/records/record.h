/* One record in memory, the JSON in which it is stored, and the JSON in which callers see it. */
#pragma once

#include "base/encoding.h"
#include "records/kind.h"
#include "vault/crypto.h"

/* What made a version. */
enum action {
    ACTION_CREATED,
    ACTION_UPDATED,
    ACTION_DELETED,
    ACTION_REVIVED,
    ACTION_MERGED,   /* On both records. */
    ACTION_UNMERGED, /* Likewise. */
    ACTION_MOVED,    /* To another medication, by a merge or an unmerge of medications. */
    ACTION_COUNT,
};

/* Ends with NULL. */
extern const char *const action_names[ACTION_COUNT + 1];

/* What a record said when it got its version. Changes replace these values and never alter them, so
 * holding on to them is enough for its history. */
struct saying {
    json_t *content; /* Hidden or not. NULL if it was wiped. */
    json_t *extras;
    json_t *strength;
    json_t *strengths;
    json_t *merged_into; /* If it was hidden. */
    json_t *merged_from;
    int64_t revision;
};

struct record {
    struct uuid id; /* First, so that a record can be looked up by a pointer to an id. */
    const struct kind *kind;
    int64_t version;
    int64_t edited; /* The version that its last change gave it, merges aside. */
    int64_t revision;
    int64_t created_at;
    int64_t updated_at;
    bool patched;
    json_t *source;
    json_t *created_by; /* A token's id, or NULL. */
    json_t *content;    /* What the record says now. NULL while it is deleted or hidden. */
    json_t *extras;     /* See extras.h. NULL if it has none. */
    json_t *accepted;   /* What its source last sent, without anything that the server filled in. */
    json_t *identities;
    /* How many of the identities callers see. Binding one more is no change, so it stays out of
     * sight until the record next changes, and a client of the feed never falls behind. */
    size_t shown;
    json_t *names; /* Every name that a medication has had, the current one last. */

    /* Of its present version. Data of format 2 names nobody. */
    enum action action;
    json_t *updated_by;      /* A token's id, or NULL. */
    json_t *updated_by_name; /* That token's name then, or NULL. */
    struct saying said;

    /* See strength.h. Both may be NULL. */
    json_t *strength;  /* Of a dose. */
    json_t *strengths; /* Of a medication: its earlier ones. */

    json_t *imported; /* What imports note of it. Callers never see it. Or NULL. */

    /* See merge.h. */
    bool is_merged;
    struct uuid merged_into;
    json_t *hidden; /* Its content, while a merge hides it. */
    json_t *links;  /* To those that were merged into it: {id, version, deleted?}. Or NULL. */
    json_t *home;   /* The id of its own parent, while that is merged into another. Or NULL. */
    json_t *unmerged_from; /* The ids of the records that it has left. Or NULL. */

    /* Kept by the ledger. */
    int64_t born;       /* When it was created, or last came back. */
    int64_t first_born; /* 0 unless it is live and has come back. */
    int64_t change;
    struct digest content_hash; /* As it was last written, if that was in this transaction. */
    bool is_new;
    bool is_dirty;
};

struct record *record_new(const struct kind *kind, const struct uuid *id);

/* Takes a record or NULL. Untyped, so that a tree can call it. */
void record_free(void *pointer);

/* As callers see it, so a hidden record is deleted too. */
static inline bool record_is_deleted(const struct record *record)
{
    return !record->content;
}

static inline bool record_is_hidden(const struct record *record)
{
    return record->hidden != NULL;
}

/* What it says, hidden or not. NULL once it is wiped. */
static inline json_t *record_content(const struct record *record)
{
    return record->content ? record->content : record->hidden;
}

/* Whether a writer that names this version has missed nothing but merges. */
static inline bool record_was_seen(const struct record *record, int64_t version)
{
    return version >= record->edited && version <= record->version;
}

/* Replaces what it says, taking the reference. A hidden record stays so. NULL wipes the record. */
void record_set_content(struct record *record, json_t *content);
void record_add_name(struct record *record, json_t *name);

/* A medication's last name, even once it is deleted. Absent for NULL, and if it never had one. */
struct bytes record_name(const struct record *record);

/* Whether it is a dose that was taken, hidden or not. */
bool record_happened(const struct record *record);

/* Notes what it says now as what its version says. */
void record_note_version(struct record *record);

/* The time that lists sort by. The record must not be wiped. */
int64_t record_time(const struct record *record);

/* The stored form, used in sealed cells and in backups. Reading gives NULL if it is malformed. */
json_t *record_to_stored(const struct record *record);
struct record *record_from_stored(const struct kind *kind, const struct uuid *id,
                                  const json_t *stored);

json_t *record_id_json(const struct uuid *id);

/* An id for a record that will be rolled back. Its mark lets a dry run of any size tell its own
 * records from the account's without a list of them. */
struct uuid record_provisional_id(void);
bool record_id_is_provisional(const struct uuid *id);

/* What callers see. A deleted record shows only its id, identities, revision and version, and
 * a hidden one where it went. */
json_t *record_present(const struct record *record);

/* Its version as its history shows it, which has the content of a hidden record too, and no change
 * since record_note_version. NULL if it was wiped. */
json_t *record_present_version(const struct record *record);

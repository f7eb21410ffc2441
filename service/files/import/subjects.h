/* What a file's rows are of: the medications that it names, and its types of measurement. */
#pragma once

#include "files/import/item.h"
#include "records/write/write.h"

/* A medication's id from which an earlier import may have derived identities. */
struct stem {
    struct uuid id;
    struct uuid medication; /* The same, unless an export has brought it from another account. */
};

/* One name in the file, as the account stood before the import. */
struct subject {
    char *key;
    const struct kind *kind; /* Of its rows. */
    json_t *given;           /* The type, or the name without the day of a cycle. */
    json_t *name;            /* The same, unless the medication has another here. */
    struct uuid group;       /* Equal for all the names of one medication. */
    struct uuid medication;  /* If it exists: new identities are derived from this one. */
    struct buffer stems;     /* Of struct stem. */
    bool has_known_rows;     /* Under any name of its group. Set by the plan. */
};

/* Zero-initialised but for its first four members. The ledger must have fetched its names. */
struct subjects {
    struct ledger *ledger;
    json_t *source;
    struct write_policy policy; /* For new medications. */
    const json_t *sightings;    /* The file's. See cycle.h. */
    json_t *created;            /* The names of new medications. NULL while there are none. */
    bool too_many;
    json_t *renamed;  /* By folded name: the id of the medication that it stands for in this app. */
    json_t *distinct; /* Has `id/name` where a person has said that it does not. */
    struct list all;

    /* Private. */
    void *tree;
    json_t *stored;   /* The place in `all` of each medication or type that was asked for. */
    json_t *exported; /* By their ids in an export: the ids that medications have here. */
    json_t *copies;   /* The ids of those that were created for one. */
};

enum {
    NEW_MEDICATIONS_LIMIT = 1000
};

void subjects_free(struct subjects *subjects);

/* The item must have a name. */
struct subject *subjects_of(struct subjects *subjects, const struct item *item);

/* The subject that a stored record would be a row of, or NULL if the file names none. */
const struct subject *subjects_find_stored(struct subjects *subjects, const struct record *record);

/* The names of that group are from now on names of that live medication. */
void subjects_rename(struct subjects *subjects, struct uuid group, const struct uuid *medication);

/* NULL if that is none of its stems. */
const struct stem *subject_stem(const struct subject *subject, const struct uuid *id);

/* NULL, with the problem, if that is no name of exactly one medication. */
const struct named *subjects_find(struct subjects *subjects, const json_t *name,
                                  const struct problem **problem);

/* `dose` may be NULL. Beyond the limit, it only sets `too_many`. */
void subjects_create(struct subjects *subjects, json_t *name, json_t *dose);

/* The id in this account of the medication of an exported dose, borrowed. It is created if need be,
 * but only with `may_create`. NULL if the dose has to go by name. */
json_t *subjects_exported(struct subjects *subjects, const struct item *dose, bool may_create);

/* Finding a medication by name, without opening them all. Case, spacing and Unicode form do not
 * count.
 *
 * An index covers one account. The ledger brings it up to date from `record.change` at each use, so
 * it notices what any replica has written. Between uses it rests in a cache. */
#pragma once

#include "base/collections.h"
#include "base/instant.h"
#include "records/record.h"
#include "vault/crypto.h"

#include <sys/queue.h>

#define DEFAULT_WINDOW_MS (10 * MINUTE_MS)

/* What the index keeps of a record. */
struct named {
    struct uuid id; /* First, so that it can be looked up by a pointer to an id. */
    const struct kind *kind;
    bool deleted;
    int64_t born;
    int64_t window;   /* See names_window_of. */
    char *name;       /* The current one, or NULL if it has none yet. */
    char *folded;     /* The same, as it is compared. */
    json_t *strength; /* With `strengths`, as in its record: see strength.h. */
    json_t *strengths;
};

struct name_index {
    struct digest account; /* First, so that it can be looked up by a pointer to an account. */

    /* The ledger's: the last erasure and the last change that the index knows, and whose that is.
     */
    int64_t erased;
    int64_t change;
    struct uuid changed;
    int64_t floor; /* The ledger's. */

    /* The ids of tombstones that had no name. Learning one is no change, so these are read again.
     */
    struct buffer nameless;

    /* Private. */
    void *by_id;
    void *by_name;
    size_t size;
    TAILQ_ENTRY(name_index) link;
};

struct name_index *names_new(const struct digest *account);
void names_free(struct name_index *index);

/* Takes in a record's names as they are now. Records of kinds that have none are passed over. */
void names_note(struct name_index *index, const struct record *record);

/* NULL if the index does not have that record. */
const struct named *names_get(const struct name_index *index, const struct uuid *id);

/* How close in time two records that belong to this one look doubled. 0 for never. */
int64_t names_window_of(const struct record *record);

/* Current names come before former ones, and within each, live records before deleted ones. Returns
 * NULL and sets `problem` if there is none, or several of the same rank. `preferred`, if it is not
 * NULL and has ever had the name, wins. */
const struct named *names_find(const struct name_index *index, const struct kind *kind,
                               struct bytes name, const struct uuid *preferred,
                               const struct problem **problem);

/* Adds the `struct named` of each listed record whose current name, folded, is that. NULL stands
 * for any name. */
void names_list_live(const struct name_index *index, const char *folded, struct list *out);

/* Adds the `struct named` of each record that has, or ever had, that name. */
void names_list_bearers(const struct name_index *index, struct bytes name, struct list *out);

/* Whether that is the current name of a live record. */
bool names_is_current(const struct name_index *index, const struct kind *kind, struct bytes name);

/* Adds the ids of the tombstones that still have no name. */
void names_list_nameless(struct name_index *index, struct buffer *out);

/* Whether the record has, or ever had, that name. */
bool names_include(const struct record *record, struct bytes name);

/* The indexes that were used last, for all threads. Taking one out gives the caller the only
 * reference, or a new and empty index. The cache may be NULL. */
struct name_cache;

struct name_cache *name_cache_new(void);
void name_cache_free(struct name_cache *cache);
struct name_index *name_cache_take(struct name_cache *cache, const struct digest *account);
void name_cache_put(struct name_cache *cache, struct name_index *index);

/* The one write decision, for every kind and every door. */
#pragma once

#include "records/ledger/parent.h"

struct write_policy {
    bool may_revise;
    /* An import has no revisions. Instead `missed` gives way to a later answer, and with `replace`
     * any other content wins. */
    bool imported;
    bool replace;
    bool dry_run;         /* New records get provisional ids. */
    const char *token_id; /* Borrowed. Optional. */
};

struct write {
    const struct kind *kind;
    json_t *entry; /* Checked against its form. Borrowed. */
    struct write_policy policy;
    json_t *refusal; /* Owned. If it is not to be applied: the members that say why. */

    /* Set by write_prepare. */
    struct binding *external;
    struct binding *key;
    struct binding *parent;

    struct record *known; /* Instead of the identities, if an import has found the record itself. */

    /* Set by write_apply. */
    enum write_status status;
    struct record *record;         /* What the identity names, or what the write clashes with. */
    const struct problem *problem; /* Why, where the status alone does not say. */
    struct record *shown; /* What its answer carries: `record`, or the survivor of a hidden one. */
    struct parentage parentage;
    bool revived; /* It is `updated`, and its record was deleted before. */

    json_t *warnings; /* Owned. A list, or NULL for none. */
    json_t *result; /* Owned. In a batch: members that tell of the record as this write left it. */
};

/* What a write means, given the record that its identity names (NULL if it was never seen). */
enum write_status write_decide(const struct record *known, const struct write *write,
                               const json_t *content);

/* The entry's content in normal form. NULL, with the problem set, for an unusable parent. */
json_t *write_content(struct ledger *ledger, struct write *write);

/* Prepare every write, let the ledger fetch, then apply each in order. Only a write that meets a
 * merge or a deleted parent may have to read more. */
void write_prepare(struct ledger *ledger, struct write *write);
void write_apply(struct ledger *ledger, struct write *write);

/* Instead of write_apply: deletes what the identity names, or blocks it if it was never seen. */
void write_apply_deletion(struct ledger *ledger, struct write *write);

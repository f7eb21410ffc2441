/* Where an imported file and the account differ, and the import has not applied the file's word.
 * Each waits in the review queue, since nobody reads an automation's answers.
 *
 * They lie in the record's cell, as the list `disagreements` of its `imported`, and are no change
 * of the record. The table `disagreement` only says which records to open. One that is settled is
 * kept, so that the same file does not raise it again. */
#pragma once

#include "records/ledger/disagreement_index.h"

enum disagreement_code {
    DISAGREEMENT_UNTICKED, /* The file has it as missed. */
    DISAGREEMENT_EDITED,   /* The file has other content. */
    DISAGREEMENT_VANISHED, /* The file covers its time and lacks it, or calls it deleted. */
    DISAGREEMENT_REPLACED, /* It has vanished, and `other` has appeared. */
    /* A medication. The file's rows of another name were taken for its doses, or with `other` went
     * to that new one although they look like its doses. */
    DISAGREEMENT_RENAMED,
};

struct disagreement {
    enum disagreement_code code;
    const struct uuid *import;
    json_t *proposed;         /* Optional and borrowed: what the file says. */
    const struct uuid *other; /* Optional. */
    bool is_accepted;         /* It needs no review. */
};

/* Adds it, unless the record has had the same. */
void disagreements_note(struct ledger *ledger, struct record *record,
                        const struct disagreement *disagreement);

/* A file has a row that says what the record says. */
void disagreements_note_agreement(struct ledger *ledger, struct record *record);

/* Drops those that this import raised. */
void disagreements_withdraw(struct ledger *ledger, struct record *record,
                            const struct uuid *import);

/* The notes of the names that files have had for a medication: {proposed: {name, source}}, with
 * `settled` once a person has answered. Returns whether the note is one. */
bool disagreement_is_rename(const json_t *note);
bool disagreement_is_dismissed(const json_t *note);

/* The last note that waits for a person, borrowed, or NULL. `other` gets the live record that it
 * pairs this one with, or NULL. */
json_t *disagreements_find_open(struct ledger *ledger, const struct record *record,
                                const struct record **other);

/* That one as a group of the queue, or NULL. */
json_t *disagreements_group(struct ledger *ledger, const struct record *record);

/* Dismisses those that pair it with one of the sorted `ids`, or with only its own id those that
 * pair it with none. */
void disagreements_dismiss(struct ledger *ledger, struct record *record, const struct uuid *ids,
                           size_t count);

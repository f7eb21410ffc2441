/* What a kind of record is. Each is one file in kinds/, and its forms, methods, routes, JMAP type
 * and schemas are derived from that. Whatever is marked optional may be left out. */
#pragma once

#include "base/form.h"
#include "base/problem.h"
#include "records/kinds/list.h"
#include "records/status.h"

#define DEFAULT_SOURCE "api"

/* A medication's strength, the time from which that holds, those before, and a dose's own. */
#define STRENGTH_FIELD "dose"
#define STRENGTH_SINCE_FIELD "doseSince"
#define EARLIER_STRENGTHS_FIELD "earlierDoses"
#define DOSE_STRENGTH_FIELD "medicationDose"

/* The rest of a field, after its name. */
#define LABEL_FIELD &field_label, .max = IDENTIFIER_LIMIT
#define NOTE_FIELD &field_text, .max = 8192

struct probing;
struct write;

/* How the records of other kinds name one of this kind: by its id, its identity or its name. */
struct reference {
    const char *id_field;
    const struct field *by_identity; /* A group of one field. */
    const struct field *by_name;     /* Likewise. */
    const char *name_member;         /* In this kind's content. Former names are remembered. */
    const struct problem *not_found;
    const struct problem *ambiguous;
    const char *misnamed; /* A sentence, for an identity that comes with a name it never had. */
};

/* What happened, for the warnings of later records: the columns `taken` and `slot`. */
struct occurrence {
    bool happened;
    bool has_slot;
    int64_t slot;
};

struct kind {
    int id; /* Stored in the `kind` column. */
    const char *name;
    const char *plural; /* In paths. */
    const char *title;  /* As a JMAP type and a schema. */
    const char *about;  /* Optional. For the API description, as the fields' examples are. */

    const struct field *content;
    /* Optional. Fields that are stored beside the content, and take no part when it is compared.
     * They are settings, which outlast a deletion. */
    const struct field *extras;
    const struct kind *parent;         /* Optional. Each record belongs to one of these. */
    const struct reference *reference; /* Only for a parent. */

    /* Optional rules that span fields: of a write that comes alone, of one among many, of a patch,
     * and of content as it is stored. */
    form_rule *check_single;
    form_rule *check_entry;
    form_rule *check_patch;
    form_rule *check_complete;

    /* Optional. Those rules as keywords of JSON Schema, as far as it can say them: what holds for
     * every write, and what more for one among many. Naming the parent goes without saying. */
    const char *write_keywords;
    const char *entry_keywords;

    /* Identity. */
    const char *source_field;
    const char *identity_field; /* Optional. Content that is also part of the external identity. */

    /* Comparison, all optional. Content is equal if it is equal as JSON once it has its defaults.
     * While it lacks a time, the server fills in `time_field`, which then takes no part. An import
     * has no revisions, so `reimport` may say what other content means: conflict by default. */
    void (*fill_defaults)(json_t *content);
    bool (*lacks_time)(const json_t *content);
    enum write_status (*reimport)(const json_t *stored, const json_t *content, bool patched);

    /* Lists are sorted by `time_field`, unless the optional `listed_by` names another. They can be
     * filtered by the optional `subject`: the parent's id, or text that is hashed under a label. */
    const char *time_field;
    const char *(*listed_by)(const json_t *content);
    const struct field *subject; /* A group of one field. */
    const char *subject_label;
    const struct field *sifted; /* Optional. A group of sealed content that lists can ask for. */

    /* Warnings, all optional. Without `warn`, a new record warns if its source has ever sent the
     * same content under another identity. */
    struct occurrence (*occurrence)(const json_t *content);
    void (*warn)(struct write *write, struct probing *probing);
    /* Whether two contents of one subject, close in time, tell of one reading. Transitive. */
    bool (*same_reading)(const json_t *left, const json_t *right);
};

#define DECLARE_KIND(name) extern const struct kind kind_##name;
KINDS(DECLARE_KIND)
#undef DECLARE_KIND

#define COUNT_KIND(name) KIND_PLACE_##name,
enum {
    KINDS(COUNT_KIND) KIND_COUNT
};
#undef COUNT_KIND

extern const struct kind *const kinds[KIND_COUNT];

/* NULL if there is none. */
const struct kind *kind_by_id(int64_t id);
const struct kind *kind_by_name(const char *name);

/* Its place in `kinds`. */
size_t kind_place(const struct kind *kind);

/* The member of its content that holds the parent's id, or NULL. */
const char *kind_parent_field(const struct kind *kind);

/* The source that a write or a filter names, or else the default. */
const char *kind_source(const struct kind *kind, const json_t *object);

/* The member by which a record with that content is listed. */
const char *kind_time_field(const struct kind *kind, const json_t *content);

/* Whether its time is one that callers send. It then has a `utcOffset` and a `timeZone`. */
bool kind_has_local_time(const struct kind *kind);

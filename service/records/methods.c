#include "records/methods.h"

#include "records/answers.h"
#include "records/forms.h"
#include "records/merge/merging.h"
#include "records/read/reads.h"
#include "records/write/batch.h"
#include "records/write/single.h"

#include <ctype.h>
#include <pthread.h>

#define WRITE_ABOUT                                                                    \
    "409 identity_conflict carries the stored record, and 410 deleted its tombstone. " \
    "410 erased for 30 days after the account was erased. "                            \
    "A higher revision needs the scope `write`."
#define BATCH_ABOUT \
    "One transaction. A bad entry costs only itself, and gets a result that says why."
#define BATCH_ANSWER 200, "One result for each entry, in order.", &answers_batch

enum {
    METHODS_OF_KIND = 9
};

struct batch_form {
    struct field fields[2];
    struct form form;
};

/* What the rows of one kind point to. */
struct kind_rows {
    struct batch_form batch;
    struct answer_form list[2];
    struct answer_form read[2];
    struct answer_form patch[2];
};

static struct kind_rows of_kinds[KIND_COUNT];
static struct batch_form deletions;
static struct form bridge_form;

static const struct answer_form write_answers[] = {
    {200, "Known already: updated, duplicate or stale.", &answers_write, "{'status':'duplicate'}",
     .has_version = true},
    {201, "Inserted.", &answers_write, .has_version = true},
    {0},
};

static const struct answer_form batch_answers[] = {{BATCH_ANSWER}, {0}};

static const struct answer_form history_answers[] = {{200, "Its versions.", &answers_history}, {0}};

static const struct answer_form delete_answers[] = {
    {200, "Its tombstone, on repeats too.", &answers_tombstone, .has_version = true},
    {0},
};

/* clang-format off */

/* A method's name is part of the fingerprint of a kept answer, so it never changes. */
static const struct method own_rows[] = {
    /* Doses come from buttons and automations, which know no ids. */
    {"intake.bridge", SCOPE_INGEST, &bridge_form, &kind_intake, .write = &create_stages,
     .answers = write_answers,
     .route = {"POST /ingest/bridge", BODY_JSON, "bridge", TOPIC_RECORDS,
               "Write one dose, by the medication's name if need be", WRITE_ABOUT,
               "{'medicationId':null,'medicationName':'Metformin','source':'button'}"}},

    {"records.delete-batch", SCOPE_WRITE, &deletions.form, .write = &batch_stages,
     .answers = ANSWERS({BATCH_ANSWER, "{'counts':{'inserted':0,'deleted':1},"
                                       "'entries':[{'index':0,'status':'deleted'}]}"}),
     .route = {"POST /ingest/deletions", BODY_JSON, "ingestDeletions", TOPIC_RECORDS,
               "Delete by identity, even one that has not been seen", BATCH_ABOUT}},

    {"records.feed", SCOPE_READ, &forms_feed, .read = reads_feed,
     .answers = ANSWERS({200, "Pass the cursor as `since` next time.", &answers_feed}),
     .route = {"GET /changes", BODY_NONE, "listChanges", TOPIC_RECORDS,
               "Follow every change, in commit order", "410 cursor_expired after an erasure."}},
};

/* In these, @ stands for the words of a kind: see `spelled`. */
static const struct method kind_rows[METHODS_OF_KIND] = {
    {"@name.create", SCOPE_INGEST, .write = &create_stages, .answers = write_answers,
     .route = {"POST /@under@plural", BODY_JSON, "create@title", TOPIC_RECORDS,
               "Write one @name@of", WRITE_ABOUT}},

    {"@name.batch", SCOPE_INGEST, .write = &batch_stages, .answers = batch_answers,
     .route = {"POST /ingest/@plural", BODY_JSON, "ingest@Plural", TOPIC_RECORDS,
               "Write a batch of @plural", BATCH_ABOUT}},

    {"@name.list", SCOPE_READ, .read = reads_list,
     .route = {"GET /@plural", BODY_NONE, "list@Plural", TOPIC_RECORDS,
               "List @plural, newest first"}},

    {"@name.read", SCOPE_READ, &form_empty, .read = reads_one, .is_conditional = true,
     .route = {"GET /@plural/{id}", BODY_NONE, "get@title", TOPIC_RECORDS,
               "Read one @name", "410, with its tombstone, once it is deleted or merged."}},

    {"@name.patch", SCOPE_WRITE, .write = &patch_stages, .is_conditional = true,
     .route = {"PATCH /@plural/{id}", BODY_JSON, "patch@title", TOPIC_RECORDS,
               "Correct one @name"}},

    {"@name.delete", SCOPE_WRITE, &form_empty, .write = &delete_stages, .is_conditional = true,
     .answers = delete_answers,
     .route = {"DELETE /@plural/{id}", BODY_NONE, "delete@title", TOPIC_RECORDS,
               "Delete one @name",
               "What was merged into it goes too if If-Match names its version, and otherwise "
               "comes back."}},

    {"@name.merge", SCOPE_WRITE, &merging_form, .is_conditional = true,
     .route = {"POST /@plural/{id}/merge", BODY_JSON, "merge@title", TOPIC_RECORDS,
               "Hide other @plural in this one",
               "Answers with the survivor. A repeat changes nothing. 409 merge_conflict for a "
               "cycle, for a record that is merged elsewhere, beyond the limits, and without "
               "`force` for a dose that it would lose. 428 without If-Match, if the two have been "
               "unmerged before."}},

    {"@name.unmerge", SCOPE_WRITE, &form_empty, .is_conditional = true,
     .route = {"POST /@plural/{id}/unmerge", BODY_OPTIONAL_JSON, "unmerge@title", TOPIC_RECORDS,
               "Bring a merged @name back",
               "If-Match names the version of its tombstone. A repeat changes nothing. 428 without "
               "it, if the record has been unmerged before."}},

    {"@name.history", SCOPE_READ, &form_empty, .read = reads_history, .answers = history_answers,
     .route = {"GET /@plural/{id}/history", BODY_NONE, "get@titleHistory", TOPIC_RECORDS,
               "List the versions of one @name, newest first",
               "At most 100: the first and the latest. It may be deleted or merged."}},
};

/* clang-format on */

enum kind_row {
    ROW_CREATE,
    ROW_BATCH,
    ROW_LIST,
    ROW_READ,
    ROW_PATCH,
    ROW_DELETE,
    ROW_MERGE,
    ROW_UNMERGE,
};

static struct method methods[(size_t)KIND_COUNT * METHODS_OF_KIND + COUNT(own_rows) + 1];

static char *spelled(const char *text, const struct kind *kind)
{
    /* A record that belongs to another is created under it. */
    const struct kind *parent = kind->parent;
    auto_free char *under = parent ? memory_format("%s/{id}/", parent->plural) : NULL;
    auto_free char *of = parent ? memory_format(" of this %s", parent->name) : NULL;
    auto_free char *capital =
        memory_format("%c%s", toupper((unsigned char)*kind->plural), kind->plural + 1);
    const char *const words[][2] = {{"@name", kind->name},     {"@title", kind->title},
                                    {"@plural", kind->plural}, {"@Plural", capital},
                                    {"@under", under},         {"@of", of}};
    struct buffer out = {0};
    while (*text) {
        size_t i = 0;
        while (i < COUNT(words) && !bytes_starts_with(bytes_from(text), words[i][0]))
            i++;
        bool is_word = i < COUNT(words);
        buffer_add(&out, is_word ? bytes_from(words[i][1]) : (struct bytes){text, 1});
        text += is_word ? strlen(words[i][0]) : 1;
    }
    return out.data;
}

static const struct form *batch_of(struct batch_form *batch, const struct form *entry)
{
    batch->fields[0] = (struct field){"entries", &field_entries, .required = true,
                                      .max = BATCH_LIMIT, .form = entry};
    batch->form = (struct form){{batch->fields}};
    return &batch->form;
}

static void derive_kind(const struct kind *kind, struct kind_rows *held, struct method *rows)
{
    const struct kind_forms *forms = forms_of(kind);
    const struct kind_answers *answers = answers_of(kind);
    *held = (struct kind_rows){
        .list = {{200, "The cursor is null on the last page.", &answers->page}},
        .read = {{200, "The record.", &answers->record, .has_version = true}},
        .patch = {{200, "The record.", &answers->changed, .has_version = true}},
    };
    for (size_t i = 0; i < METHODS_OF_KIND; i++) {
        rows[i] = kind_rows[i];
        rows[i].kind = kind;
        rows[i].name = spelled(rows[i].name, kind);
        rows[i].route.name = spelled(rows[i].route.name, kind);
        rows[i].route.operation_id = spelled(rows[i].route.operation_id, kind);
        rows[i].route.summary = spelled(rows[i].route.summary, kind);
    }
    rows[ROW_CREATE].form = &forms->single;
    rows[ROW_CREATE].id_field = kind_parent_field(kind);
    rows[ROW_BATCH].form = batch_of(&held->batch, &forms->entry);
    rows[ROW_LIST].form = &forms->list;
    rows[ROW_LIST].answers = held->list;
    rows[ROW_READ].answers = held->read;
    rows[ROW_PATCH].form = &forms->patch;
    rows[ROW_PATCH].answers = rows[ROW_MERGE].answers = rows[ROW_UNMERGE].answers = held->patch;
    rows[ROW_MERGE].write = merging_stages(kind);
    rows[ROW_UNMERGE].write = unmerging_stages(kind);
}

static void derive(void)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        derive_kind(kinds[i], &of_kinds[i], &methods[i * METHODS_OF_KIND]);
    memcpy(&methods[(size_t)KIND_COUNT * METHODS_OF_KIND], own_rows, sizeof own_rows);
    batch_of(&deletions, forms_deletion());
    bridge_form = forms_of(&kind_intake)->by_name;
    bridge_form.name = "BridgeWrite";
    bridge_form.about = "An intake that names its medication by exactly one of medicationName, "
                        "medicationId and medication. Needs externalId or idempotencyKey.";
}

const struct method *records_methods(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive);
    return methods;
}

#include "records/answers.h"

#include "call/dry_run.h"
#include "call/guard.h"
#include "records/forms.h"
#include "records/write/warnings.h"

#include <pthread.h>

static const char *warning_codes[WARNING_COUNT + 1];
static const char *statuses[WRITE_STATUS_COUNT + 1];
static const char *successes[WRITE_CONFLICT + 1];
static const char *reasons[2 * KIND_COUNT + 16] = {
    "unstable_external_id", "invalid",      "not_a_dose",
    "not_a_measurement",    "other_person", "in_future",
    "identity_conflict",    "forbidden",    "erased",
};
static const char *kind_names[KIND_COUNT + 1];
static struct field counts[WRITE_STATUS_COUNT + 1];
static const struct form *record_variants[KIND_COUNT + 2];

static const struct field_type field_dry_run = {
    .name = "DryRun",
    .about = "Only in the answer to a dry run: nothing was written.",
    .keywords = "{'const':true}",
};

const struct field answers_dry_run[] = {{DRY_RUN, &field_dry_run, .without_read = true}, {0}};

static const struct field record_id[] = {
    {"id", &field_id, .required = true, .without_read = true},
    {0},
};

static const struct field identities[] = {
    {"externalId", &field_text, .example = "'01JD3Z8Q6X5M2N7P4R9S0T1V2W'"},
    {"idempotencyKey", &field_text},
    {0},
};

static const struct field stamps[] = {
    {"revision", &field_integer, .required = true},
    {"version", &field_integer, .required = true, .min = 1},
    {"createdAt", &field_instant, .required = true},
    {"updatedAt", &field_instant, .required = true},
    {"createdBy", &field_text, .about = "The id of the token that created it, if that is known."},
    {"updatedBy", &field_text, .about = "Likewise, of the one that made this version."},
    {"mergedFrom", &field_texts, .described_as = &field_id,
     .about = "The records that were merged straight into it, even if deleted since."},
    {0},
};

static const struct form earlier_strength = {
    {FIELDS({STRENGTH_FIELD, &field_text}, {"until", &field_instant, .required = true})}};

static const struct field earlier_strengths = {
    EARLIER_STRENGTHS_FIELD, &field_entries, .form = &earlier_strength,
    .about = "The strengths that it had before " STRENGTH_SINCE_FIELD ", oldest first."};

static const struct field dose_strength = {DOSE_STRENGTH_FIELD, &field_text,
                                           .about = "Its medication's strength at that time."};

static const struct field version_fields[] = {
    {"version", &field_integer, .required = true, .min = 1},
    {"action", &field_choice, .required = true, .choices = action_names},
    {"at", &field_instant, .required = true},
    {"by", &field_text, .required = true, .keywords = "{'type':['string','null']}",
     .about = "The id of the token that made this version.", .example = "'tok_4f1c9a7e2b3d5a60'"},
    {"byName", &field_text, .required = true, .keywords = "{'type':['string','null']}",
     .about = "The name that this token had.", .example = "'kitchen tablet'"},
    {"record", &field_any, .required = true, .keywords = "{'type':['object','null']}",
     .about = "As it was, with `mergedInto` if it was hidden. Null if it was deleted since.",
     .example = "null"},
    {0},
};

static const struct form version = {{version_fields}, .name = "Version"};

const struct form answers_history = {
    {FIELDS({"versions", &field_entries, .required = true, .form = &version})}, .name = "History"};

#define MERGED_INTO "mergedInto", &field_id, .about = "Where it went, while it can be unmerged."

static const struct field deleted[] = {
    {"revision", &field_integer, .example = "0"},
    {"version", &field_integer, .min = 1, .example = "2"},
    {MERGED_INTO},
    {"name", &field_text, .about = "Only in the feed: the last name of a medication."},
    {"deleted", &field_any, .constant = "true", .example = "true"},
    {"warnings", &field_entries, .form = &answers_warning, .without_read = true,
     .about = "Of the deletion, if it has any."},
    {0},
};

struct form answers_tombstone;
const struct form answers_record = {.name = "Record", .variants = record_variants};

static const struct form provisional_record = {
    .about = "What a dry run would insert: a record without its id.",
    .keywords = {"{'not':{'required':['id']}}"},
    .is_open = true,
};

static const struct form written_record = {
    .variants = (const struct form *const[]){&answers_record, &provisional_record, NULL}};

const struct form answers_warning = {
    {FIELDS(
        {"code", &field_choice, .required = true, .choices = warning_codes, .without_read = true},
        {"ids", &field_texts, .max = 5, .described_as = &field_id})},
    .name = "Warning",
    .about = "`ids` needs the scope read.",
};

static const struct field write_fields[] = {
    {"status", &field_choice, .required = true, .choices = successes, .without_read = true},
    {"record", &field_object, .required = true, .form = &written_record, .without_read = true},
    {"warnings", &field_entries, .required = true, .form = &answers_warning, .without_read = true,
     .example = "[]"},
    {0},
};

const struct form answers_write = {{write_fields, answers_dry_run}, .name = "WriteResult"};

/* An issue speaks only of what the caller sent. */
static const struct field issue_fields[] = {
    {"path", &field_text, .required = true, .without_read = true,
     .about = "Dot-joined. Empty for the body as a whole."},
    {"code", &field_text, .required = true, .without_read = true},
    {"message", &field_text, .required = true, .without_read = true},
    {"shape", &field_shape, .without_read = true},
    {"line", &field_integer, .without_read = true},
    {"choices", &field_texts, .without_read = true,
     .about = "The values that the parameter may take."},
    {"column", &field_text, .without_read = true,
     .about = "The header that it is about, or those of a date and its time."},
    {"values", &field_texts, .without_read = true, .about = "Some of that column's values."},
    {"columns", &field_texts, .without_read = true, .about = "The headers of an unknown table."},
    {"fields", &field_texts, .without_read = true, .about = "What those can be mapped to."},
    {0},
};

static const struct form issue = {{issue_fields}, .name = "Issue"};

static const struct field detail_fields[] = {
    {"issues", &field_entries, .form = &issue, .without_read = true},
    {"record", &field_object, .form = &answers_record, .without_read = true},
    {"fence", &field_integer},
    {"checkpoint", &field_any},
    {"state", &field_text, .about = "Of an entry that is not resolvable."},
    {"version", &field_text, .about = "Of the entry, for a resolve."},
    {"attempt", &field_integer},
    {"lapsedAt", &field_instant},
    {"lapsedForMs", &field_integer, .about = "By the database's clock."},
    {"checkAfterMs", &field_integer, .about = "Soon after a recovery, as in a grant."},
    {"leaseMs", &field_integer, .about = "The length of the lease that has ended."},
    {"cause", &field_choice, .choices = (const char *const[]){"lapsed", "failed", NULL}},
    {"error", &field_any, .keywords = "{'type':['string','null']}",
     .about = "What the holder reported."},
    {"reason", &field_choice,
     .choices = (const char *const[]){"erased", "rolled_back", "no_grant", NULL},
     .about = "Why a cursor or a caller's access has ended."},
    {0},
};

const struct form answers_details = {{detail_fields}};

static const struct field entry_fields[] = {
    {"index", COUNT_FIELD},
    {"status", &field_choice, .required = true, .choices = statuses, .without_read = true},
    {"id", &field_id, .without_read = true, .example = "'019ca875-0c00-7001-9d11-5c2f6e8a9b70'"},
    {"version", &field_integer, .min = 1,
     .about = "Of that record, after this entry. Not in an import."},
    {"record", &field_object, .form = &written_record,
     .about = "What is stored, with stale, conflict and deleted. Not in an import."},
    {"kind", &field_choice, .choices = kind_names, .without_read = true,
     .about = "In an import, unless the row is a dose."},
    {"line", &field_integer, .without_read = true,
     .about = "Where the row starts in an imported file."},
    {"reason", &field_choice, .choices = reasons, .without_read = true},
    {"shape", &field_shape, .without_read = true},
    {"issues", &field_entries, .form = &issue, .without_read = true},
    {"warnings", &field_entries, .form = &answers_warning, .without_read = true},
    {0},
};

static const struct form entry = {{entry_fields}, .name = "Entry"};
static const struct form counts_form = {{counts}, .name = "Counts"};

const struct field answers_batch_fields[] = {
    {"processed", COUNT_FIELD, .example = "1"},
    {"counts", &field_object, .required = true, .form = &counts_form, .without_read = true},
    {"entries", &field_entries, .required = true, .form = &entry, .without_read = true},
    {0},
};

const struct form answers_batch = {{answers_batch_fields, answers_dry_run}, .name = "BatchResult"};

static const struct field change_fields[] = {
    {"kind", &field_choice, .required = true, .choices = kind_names},
    {"id", &field_id, .required = true},
    {"deleted", &field_boolean, .required = true},
    {MERGED_INTO},
    {"record", &field_object, .required = true, .form = &answers_record},
    {0},
};

static const struct form change = {{change_fields}};

static const struct field feed_fields[] = {
    {"changes", &field_entries, .required = true, .form = &change},
    {"cursor", &field_text, .required = true, .example = "'AAAAAAAAAAKYb1rQ0m3Yc1pQ7sVx9aK2'"},
    {"hasMore", &field_boolean, .required = true},
    {0},
};

const struct form answers_feed = {{feed_fields}};

static struct derived_answers {
    struct kind_answers forms;
    struct field source[2];
    struct field *content;
    struct field stamps[COUNT(stamps) + 1];
    struct field page[3];
    const struct form *changed[3];
} derived[KIND_COUNT];

/* A stored record has its parent, and whatever has a fallback. */
static struct field *content_as_shown(const struct kind *kind)
{
    size_t count = 0;
    while (kind->content[count].name)
        count++;
    struct field *fields = memory_zeroed(count + 1, sizeof *fields);
    const char *parent = kind_parent_field(kind);
    for (size_t i = 0; i < count; i++) {
        fields[i] = kind->content[i];
        fields[i].required |= fields[i].fallback || (parent && !strcmp(fields[i].name, parent));
    }
    return fields;
}

static void derive_kind(const struct kind *kind, struct derived_answers *out)
{
    struct kind_answers *forms = &out->forms;
    *out = (struct derived_answers){
        .source = {{kind->source_field, LABEL_FIELD, .required = true,
                    .example = "'" DEFAULT_SOURCE "'"}},
        .content = content_as_shown(kind),
        .page = {{"records", &field_entries, .required = true, .form = &forms->record},
                 {"cursor", &field_text, .required = true, .example = "null",
                  .keywords = "{'type':['string','null']}"}},
        .changed = {&forms->record, &answers_tombstone},
    };
    memcpy(out->stamps, stamps, sizeof stamps);
    if (kind->reference || kind->parent)
        out->stamps[COUNT(stamps) - 1] = kind->reference ? earlier_strengths : dose_strength;
    *forms = (struct kind_answers){
        .record = {{record_id, out->source, identities, out->content, forms_of(kind)->extras,
                    out->stamps, answers_dry_run},
                   .name = kind->title,
                   .about = kind->about},
        .changed = {.variants = out->changed},
        .page = {{out->page}},
    };
}

static void add_reason(const struct problem *problem)
{
    const char **reason = reasons;
    while (*reason && strcmp(*reason, problem->code) != 0)
        reason++;
    *reason = problem->code;
}

static void derive(void)
{
    for (enum warning warning = 0; warning < WARNING_COUNT; warning++)
        warning_codes[warning] = warning_code(warning);
    for (enum write_status status = 0; status < WRITE_STATUS_COUNT; status++) {
        statuses[status] = write_status_name(status);
        counts[status] = (struct field){statuses[status], COUNT_FIELD};
    }
    counts[WRITE_INSERTED].example = "1";
    memcpy(successes, statuses, WRITE_CONFLICT * sizeof *successes);
    for (size_t i = 0; i < KIND_COUNT; i++) {
        derive_kind(kinds[i], &derived[i]);
        kind_names[i] = kinds[i]->name;
        record_variants[i] = &derived[i].forms.record;
        if (kinds[i]->reference) {
            add_reason(kinds[i]->reference->not_found);
            add_reason(kinds[i]->reference->ambiguous);
        }
    }
    record_variants[KIND_COUNT] = &answers_tombstone;
    answers_tombstone = (struct form){
        {record_id, forms_scoping(), identities, deleted, answers_dry_run},
        .name = "Tombstone",
        .about =
            "A deleted record, or a merged one, which shows no content. Without the scope read, any "
            "record is cut down to its id.",
    };
}

void answers_derive(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive);
}

const struct kind_answers *answers_of(const struct kind *kind)
{
    answers_derive();
    return &derived[kind_place(kind)].forms;
}

#include "records/forms.h"

#include "call/guard.h"
#include "records/extras.h"

#include <pthread.h>

#define WRITE_ABOUT                                                              \
    "Needs externalId or idempotencyKey. The source defaults to " DEFAULT_SOURCE \
    ". null means absent, except that it clears what a revision would otherwise keep."
#define NEEDS_IDENTITY "{'anyOf':[{'required':['externalId']},{'required':['idempotencyKey']}]}"

static const struct field identities[] = {
    {"externalId", &field_identity, .example = "'01JD3Z8Q6X5M2N7P4R9S0T1V2W'"},
    {"idempotencyKey", &field_identity},
    {0},
};

static const struct field revising[] = {
    {"revision", &field_integer, .max = SAFE_INTEGER_MAX,
     .about = "A higher one replaces the content."},
    {"ifVersion", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX,
     .about = "Needed with a higher revision once the record has been patched."},
    {"revive", &field_boolean, .fallback = "false",
     .about = "Bring a deleted identity back. Needs the scope write, and a revision higher than "
              "the tombstone's."},
    {0},
};

static const struct field deleting[] = {
    {"ifVersion", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX,
     .about = "A conflict if the record has been corrected or revived since this version."},
    {0},
};

static const struct field finding[] = {
    {"externalId", &field_identity, .help = "Only the record that has this id in its source."},
    {"source", LABEL_FIELD,
     .help = "Only records of this source. Beside externalId it defaults to " DEFAULT_SOURCE
             ". Without one, a page may be short or empty and still have a cursor."},
    {0},
};

static const struct field period[] = {
    {"from", &field_instant, .help = "Only at or after this time."},
    {"to", &field_instant, .help = "Only before this time."},
    {0},
};

#define LIMIT_FIELD                                        \
    "limit", &field_integer, .min = 1, .max = BATCH_LIMIT, \
                             .help = "At most this many. Defaults to 100.", .fallback = "100"

static const struct field paging[] = {
    {LIMIT_FIELD},
    {"cursor", &field_text, .max = IDENTIFIER_LIMIT, .help = "The cursor of the page before."},
    {0},
};

const struct form forms_feed = {{FIELDS(
    {"since", &field_text, .max = IDENTIFIER_LIMIT,
     .about =
         "A cursor, or `now` for the present one. Left out, the feed starts at the beginning."},
    {LIMIT_FIELD},
    {"waitMs", &field_integer, .max = 30000, .fallback = "0",
     .about = "How long to wait if there is no change yet."})}};

static const struct field no_fields[] = {{0}};

static struct {
    struct kind_forms of[KIND_COUNT];
    struct field sources[KIND_COUNT][2];
    const char *kind_names[KIND_COUNT + 1];
    struct field deleted_kind[2];
    struct field scoping[2 * KIND_COUNT + 1]; /* What any kind's external identity is unique in. */
    struct form deletion;
} derived;

static void check_identity(json_t *object, struct issues *issues)
{
    if (!json_has(object, "externalId") && !json_has(object, "idempotencyKey"))
        issues_add(
            issues, "externalId", "identity_required",
            "Send an externalId or an idempotencyKey, so that a retry cannot add a second record.");
}

static int count_sources(const json_t *filter)
{
    int sources = json_has(filter, "source");
    for (size_t i = 0; i < KIND_COUNT; i++)
        sources += strcmp(kinds[i]->source_field, "source") != 0 &&
                   json_has(filter, kinds[i]->source_field);
    return sources;
}

static void check_one_source(json_t *filter, struct issues *issues)
{
    if (count_sources(filter) > 1)
        issues_add(issues, "source", "conflicting_fields", "Name the source in one way.");
}

/* Sources are sealed, so the records of one can be sifted from a page, but not counted. */
static void check_countable(json_t *filter, struct issues *issues)
{
    if (count_sources(filter) == 1 && !json_has(filter, "externalId"))
        issues_add(issues, "externalId", "required", "A source is looked up with an externalId.");
}

static bool is_named(const char *field, const char *name)
{
    return field && !strcmp(field, name);
}

static bool is_scoped_by(const struct kind *kind, const char *name)
{
    return is_named(kind->source_field, name) || is_named(kind->identity_field, name);
}

static void refuse_foreign(const struct kind *kind, const char *name, struct issues *issues)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (is_named(kinds[i]->identity_field, name)) {
            issues_add(issues, name, "unknown_field", "Only a %s has a %s.", kinds[i]->name, name);
            return;
        }
    }
    issues_add(issues, name, "unknown_field", "A %s names its source by %s.", kind->name,
               kind->source_field);
}

/* A source under the wrong name would delete some other identity and report success. */
static void check_deletion(json_t *deletion, struct issues *issues)
{
    const struct kind *kind = kind_by_name(json_get_text(deletion, "kind"));
    if (!kind)
        return;
    for (const struct field *field = derived.scoping; field->name; field++)
        if (json_has(deletion, field->name) && !is_scoped_by(kind, field->name))
            refuse_foreign(kind, field->name, issues);
    if (kind->identity_field && json_has(deletion, "externalId") &&
        !json_has(deletion, kind->identity_field))
        issues_add(issues, kind->identity_field, "required", "It is part of the identity.");
}

/* What check_deletion asks, as keywords. */
static char *deletion_keywords(void)
{
    struct buffer out = {0};
    buffer_text(&out, "{'oneOf':[");
    for (size_t i = 0; i < KIND_COUNT; i++) {
        const struct kind *kind = kinds[i];
        buffer_format(&out, "%s{'required':['kind'],'properties':{'kind':{'const':'%s'}",
                      i ? "," : "", kind->name);
        for (const struct field *field = derived.scoping; field->name; field++)
            if (!is_scoped_by(kind, field->name))
                buffer_format(&out, ",'%s':{'not':{}}", field->name);
        buffer_char(&out, '}');
        if (kind->identity_field)
            buffer_format(&out, ",'dependentRequired':{'externalId':['%s']}", kind->identity_field);
        buffer_char(&out, '}');
    }
    buffer_text(&out, "]}");
    return out.data;
}

static void add_scoping(const char *name)
{
    struct field *field = derived.scoping;
    while (field->name && !is_named(name, field->name))
        field++;
    if (name)
        *field = (struct field){name, LABEL_FIELD};
}

static struct kind_forms derive_for(const struct kind *kind, const struct field *source)
{
    const struct field *content = kind->content;
    const struct field *by_identity =
        kind->parent ? kind->parent->reference->by_identity : no_fields;
    const struct field *by_name = kind->parent ? kind->parent->reference->by_name : no_fields;
    const struct field *subject = kind->subject ? kind->subject : no_fields;
    const struct field *own_source = is_named(source->name, "source") ? no_fields : source;
    const struct field *extras = extras_fields(kind);
    struct form single = {{content, extras, by_identity, by_name, source, identities, revising},
                          {check_identity, kind->check_single},
                          .keeps_offsets = true};
    struct form entry = single;
    entry.rules[1] = kind->check_entry;
    return (struct kind_forms){
        .extras = extras,
        .single = single,
        .by_name = single,
        .entry = entry,
        .row = {{content, extras, by_name, identities}, {kind->check_entry}, .keeps_offsets = true},
        .cells = {{content, extras, by_name, identities}, .keeps_offsets = true},
        .patch = {{content, extras}, .partial = true, .keeps_offsets = true},
        .complete = {{content}, {kind->check_complete}},
        .filter = {{period, subject, finding, own_source}, {check_one_source, check_countable}},
        .list = {{period, subject, finding, own_source, kind->sifted ? kind->sifted : no_fields,
                  paging},
                 {check_one_source}},
    };
}

/* How each sort of write names the parent. A single one has its id from the path. */
static void describe_parent(const struct reference *parent, struct kind_forms *forms)
{
    const char *id = parent->id_field;
    const char *identity = parent->by_identity->name;
    const char *name = parent->by_name->name;
    forms->single.narrowing[0] = memory_format(
        "{'not':{'anyOf':[{'required':['%s']},{'required':['%s']}]}}", identity, name);
    forms->entry.narrowing[1] = forms->by_name.keywords[2] =
        memory_format("{'oneOf':[{'required':['%s']},{'required':['%s']},{'required':['%s']}]}", id,
                      identity, name);
    forms->patch.keywords[0] = memory_format("{'properties':{'%s':{'type':'string'}}}", id);
}

static void describe(const struct kind *kind, struct kind_forms *forms)
{
    struct form *writes[] = {&forms->single, &forms->entry, &forms->by_name};
    for (size_t i = 0; i < COUNT(writes); i++) {
        writes[i]->about = WRITE_ABOUT;
        writes[i]->keywords[0] = NEEDS_IDENTITY;
        writes[i]->keywords[1] = kind->write_keywords;
    }
    forms->single.name = forms->entry.name = memory_format("%sWrite", kind->title);
    forms->entry.narrowing[0] = kind->entry_keywords;
    forms->patch.name = memory_format("%sPatch", kind->title);
    forms->patch.about = "null clears a field.";
    if (kind->parent)
        describe_parent(kind->parent->reference, forms);
}

static void derive(void)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        derived.sources[i][0] = (struct field){kinds[i]->source_field, LABEL_FIELD};
        derived.of[i] = derive_for(kinds[i], derived.sources[i]);
        describe(kinds[i], &derived.of[i]);
        derived.kind_names[i] = kinds[i]->name;
        add_scoping(kinds[i]->source_field);
        add_scoping(kinds[i]->identity_field);
    }
    derived.deleted_kind[0] =
        (struct field){"kind", &field_choice, .required = true, .choices = derived.kind_names};
    derived.deletion = (struct form){{derived.deleted_kind, derived.scoping, identities, deleting},
                                     {check_identity, check_deletion},
                                     .name = "Deletion",
                                     .keywords = {NEEDS_IDENTITY, deletion_keywords()}};
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

const struct kind_forms *forms_of(const struct kind *kind)
{
    pthread_once(&once, derive);
    return &derived.of[kind_place(kind)];
}

const struct form *forms_deletion(void)
{
    pthread_once(&once, derive);
    return &derived.deletion;
}

const struct field *forms_scoping(void)
{
    pthread_once(&once, derive);
    return derived.scoping;
}

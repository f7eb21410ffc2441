#include "api/jmap/types.h"

#include "api/jmap/answers.h"
#include "api/jmap/forms.h"
#include "api/jmap/jmap.h"
#include "api/jmap/read.h"
#include "api/jmap/set.h"
#include "api/methods/table.h"
#include "records/forms.h"
#include "records/read/reads.h"

#include <pthread.h>

enum {
    METHODS_OF_TYPE = 5
};

struct type {
    struct field steps[3];
    struct form set;
    struct field filter[2];
    struct form query;
};

static struct type types[KIND_COUNT];
static struct method methods[KIND_COUNT * METHODS_OF_TYPE + 1];

static void derive_type(const struct kind *kind, struct type *type, struct method *out)
{
    const struct kind_forms *forms = forms_of(kind);
    *type = (struct type){
        .steps = {{"create", &field_entry_map, .max = BATCH_LIMIT, .form = &forms->single},
                  {"update", &field_entry_map, .max = BATCH_LIMIT, .form = &forms->patch}},
        .set = {{type->steps, jmap_set_fields}, {jmap_check_set_size}},
        .filter = {{"filter", &field_object, .form = &forms->filter}},
        .query = {{jmap_query_fields, type->filter}, {jmap_check_sort}},
    };
    const struct method rows[METHODS_OF_TYPE] = {
        {"get", SCOPE_READ, &jmap_get_form, .read = jmap_get, .answers = jmap_get_answers},
        {"set", SCOPE_INGEST, &type->set, .write = &jmap_set_stages, .answers = jmap_set_answers},
        {"changes", SCOPE_READ, &jmap_changes_form, .read = jmap_changes,
         .answers = jmap_changes_answers},
        {"query", SCOPE_READ, &type->query, .read = jmap_query, .answers = jmap_query_answers},
        {"history", SCOPE_READ, &jmap_history_form, .read = reads_history,
         .answers = jmap_history_answers},
    };
    for (size_t i = 0; i < METHODS_OF_TYPE; i++) {
        out[i] = rows[i];
        /* The name is part of the key and the fingerprint of a kept answer, so it never changes. */
        out[i].name = memory_format("%s.%s", kind->name, rows[i].name);
        out[i].kind = kind;
    }
}

static void derive(void)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        derive_type(kinds[i], &types[i], &methods[i * METHODS_OF_TYPE]);
}

const struct method *jmap_record_methods(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive);
    return methods;
}

static const struct method *find_op(struct bytes verb)
{
    json_auto_t *op = json_from_bytes(verb);
    const struct method *method = method_for_op(op);
    return method == method_for_op(NULL) ? NULL : method;
}

const struct method *jmap_find_method(struct bytes name, const char **capability)
{
    const char *slash = memchr(name.data, '/', name.size);
    if (!slash)
        return NULL;
    struct bytes type = {name.data, (size_t)(slash - name.data)};
    struct bytes verb = {slash + 1, name.size - type.size - 1};
    bool is_claim = bytes_equal(type, bytes_from("Idempotency"));
    *capability = is_claim ? JMAP_IDEMPOTENCY : JMAP_RECORDS;
    if (is_claim)
        return find_op(verb);
    for (const struct method *method = jmap_record_methods(); method->name; method++)
        if (bytes_equal(type, bytes_from(method->kind->title)) &&
            bytes_equal(verb, bytes_from(strchr(method->name, '.') + 1)))
            return method;
    return NULL;
}

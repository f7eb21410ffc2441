#include "records/write/visible.h"

#include "records/answers.h"

/* Where variants share a name, each of them must allow it. */
static const struct field *find_field(const struct form *form, const char *name)
{
    if (!form->variants)
        return form_find(form, name);
    const struct field *found = NULL;
    for (const struct form *const *variant = form->variants; *variant; variant++) {
        const struct field *field = find_field(*variant, name);
        if (field && (!found || !field->without_read))
            found = field;
    }
    return found;
}

/* Without a form, an object keeps no member. */
static void keep_allowed(const struct form *form, json_t *value)
{
    size_t index;
    json_t *item;
    json_array_foreach(value, index, item)
        keep_allowed(form, item);
    const char *name;
    void *next;
    json_object_foreach_safe(value, next, name, item) {
        const struct field *field = form ? find_field(form, name) : NULL;
        if (field && field->without_read)
            keep_allowed(field->form, item);
        else
            json_object_del(value, name);
    }
}

static const struct form *form_of_answer(const struct method *method, int status)
{
    const struct answer_form *answer = method->answers;
    while (answer->status && answer->status != status)
        answer++;
    return answer->form;
}

void visible_restrict(const struct method *method, struct outcome *outcome)
{
    answers_derive();
    keep_allowed(form_of_answer(method, outcome->status), outcome->data);
    keep_allowed(&answers_details, outcome->details);
}

void visible_restrict_entry(const struct method *method, json_t *result)
{
    answers_derive();
    keep_allowed(form_find(form_of_answer(method, 200), "entries")->form, result);
}

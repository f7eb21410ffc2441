#include "records/write/provisional.h"

#include "call/dry_run.h"
#include "records/record.h"

static bool is_provisional(const json_t *text)
{
    struct uuid id;
    return uuid_read(json_text(text), &id) && record_id_is_provisional(&id);
}

void provisional_conceal(json_t *value)
{
    if (is_provisional(json_object_get(value, "id")))
        json_object_del(value, "id");
    json_t *ids = json_object_get(value, "ids");
    for (size_t i = json_array_size(ids); i-- > 0;)
        if (is_provisional(json_array_get(ids, i)))
            json_array_remove(ids, i);

    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach(value, index, item)
        provisional_conceal(item);
    json_object_foreach(value, name, item)
        provisional_conceal(item);
}

void provisional_mark_answer(struct call *call)
{
    audit_event(&call->exchange->audit, "dry_run");
    provisional_conceal(call->outcome.data);
    json_object_set_new(call->outcome.data, DRY_RUN, json_true());
    /* As an ETag, the version would later match whatever change really takes that number. */
    call->outcome.version = 0;
}

#include "api/jmap/responses.h"

#include "api/jmap/jmap.h"
#include "workers/cost.h"

#include <sys/param.h>

enum {
    RESPONSES_LIMIT = 256 << 20,
    ROOM_FOR_REFUSALS = 8 << 10,
};

void responses_open(struct responses *responses, struct exchange *exchange, const json_t *calls)
{
    *responses = (struct responses){exchange, json_array(), json_object(),
                                    .allowance = exchange_json_limit(exchange->service->settings)};
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const char *name;
        json_t *value;
        json_object_foreach(json_array_get(json_array_get(calls, i), 1), name, value) {
            const char *call_id = *name == '#' ? json_get_text(value, "resultOf") : NULL;
            if (call_id)
                json_object_set_nocheck(responses->named, call_id, json_true());
        }
    }
}

void responses_close(struct responses *responses, const json_t *more, struct buffer *out)
{
    auto_buffer rest = {0};
    json_write(&rest, more);
    /* So that a large answer is never held twice, it gets its size at once, and each part is freed
     * as soon as it is written. */
    buffer_extend(out, responses->size + ROOM_FOR_REFUSALS + rest.size);
    buffer_truncate(out, 0);
    buffer_text(out, "{\"methodResponses\":[");
    for (bool first = true; json_array_size(responses->list); first = false) {
        buffer_text(out, first ? "" : ",");
        json_write(out, json_array_get(responses->list, 0));
        json_array_remove(responses->list, 0);
    }
    buffer_text(out, "],");
    buffer_text(out, rest.data + strlen("{"));
    json_decref(responses->list);
    json_decref(responses->named);
}

static size_t count_values(json_t *value)
{
    size_t count = 1;
    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach(value, index, item)
        count += count_values(item);
    json_object_foreach(value, name, item)
        count += count_values(item);
    return count;
}

bool responses_add(struct responses *responses, json_t *invocation)
{
    json_auto_t *tree = invocation;
    auto_buffer text = {0};
    json_write(&text, tree);
    bool is_named = json_object_get(responses->named, json_string_value(json_array_get(tree, 2)));
    if (!exchange_reserve(responses->exchange,
                          text.size + (is_named ? cost_of_values(count_values(tree)) : 0)))
        return false;
    responses->size += text.size;
    json_array_append_new(responses->list,
                          is_named ? json_incref(tree) : json_verbatim(buffer_bytes(&text)));
    return true;
}

void responses_add_refusal(struct responses *responses, json_t *error, json_t *call_id)
{
    json_array_append_new(responses->list, json_pack("[soO]", "error", error, call_id));
}

bool responses_are_full(const struct responses *responses)
{
    const struct settings *settings = responses->exchange->service->settings;
    return responses->size > MAX(RESPONSES_LIMIT, JMAP_CALLS_LIMIT * exchange_json_limit(settings));
}

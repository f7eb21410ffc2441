#include "proxy/mcp/catalog.h"

#include "base/instant.h"
#include "server/fields.h"

enum {
    FRESH_MS = 60000,
    TOOLS_LIMIT = 10000,
};

static const char key_help[] =
    "A new unique id, such as a UUID, for each action that you intend. Send the same one when you retry that action.";
static const char confirmation_help[] =
    "Only after needs_confirmation, with a new idempotencyKey: true if the same action is really meant to happen again.";

static bool is_passed(const struct catalog *catalog, const char *name)
{
    const char *list = catalog->passed;
    for (struct bytes item; header_next_item(&list, &item);)
        if (bytes_equal(item, bytes_from(name)))
            return true;
    return false;
}

struct known_tool catalog_find(struct catalog *catalog, const char *name)
{
    if (is_passed(catalog, name))
        return (struct known_tool){true, true};
    pthread_mutex_lock(&catalog->lock);
    const json_t *known = json_object_get(catalog->tools, name);
    struct known_tool tool = {json_get_integer(known, "until", 0) > monotonic_ms(),
                              json_get_flag(known, "readOnly"), json_get_flag(known, "key"),
                              json_get_flag(known, "confirmation")};
    pthread_mutex_unlock(&catalog->lock);
    return tool;
}

static void note(struct catalog *catalog, const char *name, json_t *known)
{
    pthread_mutex_lock(&catalog->lock);
    if (!catalog->tools)
        catalog->tools = json_object();
    if (json_object_size(catalog->tools) >= TOOLS_LIMIT)
        json_object_clear(catalog->tools);
    json_object_set_new(catalog->tools, name, known);
    pthread_mutex_unlock(&catalog->lock);
}

static void add_argument(json_t *properties, const char *name, const char *type, const char *help)
{
    if (!json_object_get(properties, name))
        json_object_set_new(properties, name,
                            json_pack("{ss ss}", "type", type, "description", help));
}

static void learn_tool(struct catalog *catalog, json_t *tool)
{
    const char *name = json_get_text(tool, "name");
    json_t *schema = json_object_get(tool, "inputSchema");
    json_t *properties = json_object_get(schema, "properties");
    bool is_read_only = json_get_flag(json_object_get(tool, "annotations"), "readOnlyHint");
    if (!name)
        return;
    note(catalog, name,
         json_pack("{sI sb sb sb}", "until", (json_int_t)monotonic_ms() + FRESH_MS, "readOnly",
                   is_read_only, "key", json_has(properties, "idempotencyKey"), "confirmation",
                   json_has(properties, "confirmRepeat")));
    if (is_read_only || is_passed(catalog, name) || !json_is_object(schema))
        return;
    if (!properties)
        json_object_set_new(schema, "properties", properties = json_object());
    add_argument(properties, "idempotencyKey", "string", key_help);
    add_argument(properties, "confirmRepeat", "boolean", confirmation_help);
}

void catalog_learn(struct catalog *catalog, struct bytes result, struct buffer *out)
{
    /* Each property's own schema stays text. */
    static const struct json_slices properties = {5, .all_names = true};
    json_auto_t *list = json_read(result, &properties, NULL);
    const json_t *tools = json_object_get(list, "tools");
    for (size_t i = 0; i < json_array_size(tools); i++)
        learn_tool(catalog, json_array_get(tools, i));
    if (list)
        json_write(out, list);
    else
        buffer_add(out, result);
}

void catalog_forget(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->lock);
    json_decref(catalog->tools);
    catalog->tools = NULL;
    pthread_mutex_unlock(&catalog->lock);
}

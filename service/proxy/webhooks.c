#include "proxy/webhooks.h"

static const struct sender senders[] = {
    /* The id is an event's, and so the same for every app, installation and hook that hears of it.
     * The signature covers the body and not the id, and a redelivery has the same body. */
    {"github",
     {"X-GitHub-Delivery"},
     .headers = {"X-GitHub-Event", "X-GitHub-Hook-ID", "X-GitHub-Hook-Installation-Target-ID"},
     .body_counts = true,
     .credential_headers = "X-Hub-Signature-256"},

    /* These two sign the id, and the time of each try. An event's other members may change. */
    {"stripe", .id_pointer = "/id", .pointers = {"/type", "/account", "/data/object/id"}},
    {"standard", {"webhook-id", "svix-id"}, .pointers = {"/type"}, .credential_headers = ""},
};

const struct sender *webhook_sender(const char *name)
{
    for (size_t i = 0; i < COUNT(senders); i++)
        if (!strcmp(senders[i].name, name))
            return &senders[i];
    return NULL;
}

const char *webhook_id_header(const struct sender *sender, const struct lines *lines)
{
    for (const char *const *name = sender->id_headers; *name; name++)
        if (lines_get(lines, *name))
            return *name;
    return sender->id_headers[0];
}

void webhook_write_marks(struct buffer *out, const struct sender *sender, const struct lines *lines,
                         struct bytes body)
{
    for (const char *const *name = sender->headers; *name; name++)
        buffer_framed(out, bytes_from(lines_get(lines, *name)));
    for (const char *const *pointer = sender->pointers; *pointer && body.size; pointer++)
        buffer_framed(out, scan_pointer(&(struct scanner){body}, *pointer));
}

struct bytes scan_pointer(struct scanner *scanner, const char *pointer)
{
    struct bytes value = scan_root(scanner);
    struct bytes rest = bytes_from(pointer);
    auto_buffer token = {0};
    buffer_text(&token, "");
    while (value.data && json_pointer_next(&rest, &token)) {
        if (*value.data != '[') {
            value = scan_member(scanner, value, token.data);
            continue;
        }
        struct bytes element = NO_BYTES;
        size_t index = json_pointer_index(buffer_bytes(&token));
        bool has_more = scan_element(scanner, value, &element);
        for (size_t i = 0; has_more && i < index; i++)
            has_more = scan_element(scanner, value, &element);
        value = has_more ? element : NO_BYTES;
    }
    return value;
}

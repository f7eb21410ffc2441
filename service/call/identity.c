#include "call/identity.h"

#include "base/encoding.h"
#include "base/text.h"

struct identity {
    const char *kind;
    json_t *stored;
    struct buffer matched; /* The id as it is compared. */
};

struct identity *identity_unguarded(struct identity_scope scope, struct bytes text)
{
    struct identity *identity = memory_new(sizeof *identity);
    *identity = (struct identity){.kind = scope.kind, .stored = json_object()};
    text = text_trim(text);
    if (scope.source)
        json_object_set_new_nocheck(identity->stored, "source", json_string(scope.source));
    json_object_set_new_nocheck(identity->stored, scope.source ? "externalId" : "idempotencyKey",
                                json_from_bytes(text));
    if (scope.source && scope.type)
        json_object_set_new_nocheck(identity->stored, "type", json_string(scope.type));

    struct uuid uuid;
    if (uuid_read(text, &uuid))
        buffer_text(&identity->matched, uuid_format(&uuid).text);
    else
        buffer_add(&identity->matched, text);
    return identity;
}

struct identity *identity_new(struct identity_scope scope, struct bytes text)
{
    return guard_classify(text) == SHAPE_STABLE ? identity_unguarded(scope, text) : NULL;
}

void identity_free_at(struct identity **identity)
{
    if (!*identity)
        return;
    json_decref((*identity)->stored);
    buffer_free(&(*identity)->matched);
    free(*identity);
    *identity = NULL;
}

struct digest identity_hash(const struct identity *identity, const struct vault *vault,
                            const struct digest *account)
{
    struct bytes source = json_get_bytes(identity->stored, "source");
    return VAULT_HASH(vault, source.data ? "external-id" : "record-key", BYTES_OF(*account),
                      bytes_from(identity->kind), json_get_bytes(identity->stored, "type"), source,
                      buffer_bytes(&identity->matched));
}

json_t *identity_to_json(const struct identity *identity)
{
    return json_incref(identity->stored);
}

json_t *identity_conceal(const struct identity *identity)
{
    struct digest digest = crypto_sha256(buffer_bytes(&identity->matched));
    auto_buffer hex = {0};
    hex_encode(&hex, BYTES_OF(digest));
    return json_string(hex.data);
}

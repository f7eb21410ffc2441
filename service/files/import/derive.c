#include "files/import/derive.h"

#include "base/text.h"
#include "call/identity.h"

#include <inttypes.h>

static json_t *concealed(const struct kind *kind, struct buffer *text)
{
    auto_identity identity = identity_new((struct identity_scope){kind->name}, buffer_bytes(text));
    buffer_free(text);
    return identity ? identity_conceal(identity) : NULL;
}

json_t *derive_row_id(const struct kind *kind, const struct series *series, int64_t ordinal)
{
    struct buffer text = {0};
    buffer_format(&text, "%s/%s:%" PRId64 "/%" PRId64,
                  kind->parent ? uuid_format(&series->medication).text : kind->name,
                  series->is_wall_time ? "wall" : "instant", series->ms, ordinal);
    return concealed(kind, &text);
}

json_t *derive_medication_id(struct bytes name)
{
    /* In hex, since a name is free text and may look like anything. */
    auto_free char *folded = text_fold(name);
    struct buffer text = {0};
    buffer_text(&text, "name/");
    hex_encode(&text, bytes_from(folded));
    return concealed(&kind_medication, &text);
}

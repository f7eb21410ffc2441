/* A JSON file: MedTimer's backup, or what Health Auto Export posts. */
#pragma once

#include "base/issues.h"
#include "files/import/layout.h"

struct document {
    const struct layout *layout; /* Of its doses, unless it has only metrics. */
    struct bytes text;
    struct bytes doses; /* Each an array, or absent. */
    struct bytes metrics;
};

/* Whether the text starts as JSON does, which a title such as [Export] does not. */
bool document_is_json(struct bytes text);

/* `format` may be NULL. The document borrows the text. False, with an issue, if it is no layout. */
bool document_open(struct bytes text, const char *format, struct document *out,
                   struct issues *issues);

/* False, with an issue, if an element turns out to be malformed. */
bool document_read(const struct document *document, cells_taker *take, void *context,
                   struct issues *issues);

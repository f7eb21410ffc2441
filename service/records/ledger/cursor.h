/* The URL-safe cursors of lists and of the change feed. */
#pragma once

#include "base/encoding.h"
#include "vault/vault.h"

/* A place in a list, which runs from the newest record to the oldest. */
struct position {
    int64_t at;
    struct uuid id;
};

void cursor_write_position(struct buffer *out, const struct position *position);
bool cursor_read_position(struct bytes text, struct position *out);

/* A feed cursor is signed, since one from another account or installation would skip changes. */
void cursor_write_change(struct buffer *out, const struct vault *vault,
                         const struct digest *account, int64_t change);
bool cursor_read_change(struct bytes text, const struct vault *vault, const struct digest *account,
                        int64_t *out);

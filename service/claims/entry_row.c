#include "claims/entry_row.h"

#include "claims/history.h"

static struct bytes digest_bytes(const struct optional_digest *digest)
{
    return digest->present ? BYTES_OF(digest->value) : NO_BYTES;
}

static struct optional_digest read_digest(const struct rows *rows, size_t row, int column)
{
    struct optional_digest digest = {0};
    digest.present = rows_copy(rows, row, column, &digest.value, sizeof digest.value);
    return digest;
}

struct claim_entry entry_row_read(const struct rows *rows, size_t row)
{
    struct claim_entry entry = {
        .state = (enum entry_state)rows_integer(rows, row, ENTRY_ROW_STATE),
        .version = rows_integer(rows, row, ENTRY_ROW_VERSION),
        .fence = rows_integer(rows, row, ENTRY_ROW_FENCE),
        .attempt = rows_integer(rows, row, ENTRY_ROW_ATTEMPT),
        .ttl_ms = rows_integer(rows, row, ENTRY_ROW_TTL_MS),
        .lease_ms = rows_integer(rows, row, ENTRY_ROW_LEASE_MS),
        .state_at = rows_integer(rows, row, ENTRY_ROW_STATE_AT),
        .expires_at = rows_integer(rows, row, ENTRY_ROW_KEPT_UNTIL),
        .replays = rows_integer(rows, row, ENTRY_ROW_REPLAYS),
        .replayed_at = rows_integer(rows, row, ENTRY_ROW_REPLAYED_AT),
        .has_payload = rows_bytes(rows, row, ENTRY_ROW_CELL).data != NULL,
        .fingerprint = read_digest(rows, row, ENTRY_ROW_FINGERPRINT),
        .claim = read_digest(rows, row, ENTRY_ROW_CLAIM),
        .resolve = read_digest(rows, row, ENTRY_ROW_RESOLVE),
    };
    if (entry.lease_ms < 0 && entry.state == ENTRY_COMPLETED)
        entry.result = (enum result_state)(-entry.lease_ms);
    entry.has_failed = entry.lease_ms < 0 && !entry.result;
    entry.lease_ms = llabs(entry.lease_ms);
    entry.is_kept = entry.ttl_ms < 0;
    entry.ttl_ms = llabs(entry.ttl_ms);
    return entry;
}

bool entry_row_open_payload(struct vault *vault, const struct rows *rows, size_t row,
                            struct buffer *out)
{
    const struct cell_place place = {SEALED_ENVELOPE, rows_bytes(rows, row, ENTRY_ROW_KEY),
                                     NO_BYTES, rows_bytes(rows, row, ENTRY_ROW_FINGERPRINT)};
    return vault_open(vault, &place, rows_bytes(rows, row, ENTRY_ROW_CELL), out);
}

bool entry_row_open_label(struct vault *vault, const struct rows *rows, size_t row,
                          struct buffer *text, struct label *out)
{
    const struct cell_place place = cell_place_of_label(rows_bytes(rows, row, ENTRY_ROW_KEY));
    return vault_open(vault, &place, rows_bytes(rows, row, ENTRY_ROW_LABEL), text) &&
           label_read(buffer_bytes(text), out);
}

void entry_row_seal_payload(struct vault *vault, struct bytes key, struct bytes fingerprint,
                            struct bytes payload, struct buffer *out)
{
    vault_seal(vault, &(struct cell_place){SEALED_ENVELOPE, key, NO_BYTES, fingerprint}, payload,
               out);
}

static void seal_label(struct new_row *row, struct vault *vault, struct claim_call *claim)
{
    struct label label = claim_call_label(claim);
    auto_buffer history = {0};
    claim_history_add(&history, claim);
    label.history = history.size ? buffer_bytes(&history) : label.history;
    const struct cell_place place = cell_place_of_label(BYTES_OF(claim->key));
    label_write(&row->label_text, &label);
    vault_seal(vault, &place, buffer_bytes(&row->label_text), &row->label_cell);
    cell_key_id(buffer_bytes(&row->label_cell), &claim->label_key_id);
}

static void fill_label(struct new_row *row, struct vault *vault, struct claim_call *claim)
{
    if (claim->keeps_label)
        buffer_text(&row->label_cell, "");
    else
        seal_label(row, vault, claim);
    bool same_tenant = row->tenant && !strcmp(row->tenant, claim->tenant);
    if (!same_tenant)
        row->tenant_hash = label_hash_tenant(vault, claim->tenant);
    if (!same_tenant || !bytes_equal(row->method, claim->given.method))
        row->method_hash = label_hash_method(vault, claim->tenant, claim->given.method);
    row->tenant = claim->tenant;
    row->method = claim->given.method;
}

static int64_t stored_lease(const struct claim_entry *entry)
{
    if (entry->result)
        return -(int64_t)entry->result;
    return claim_has_failed(entry) ? -entry->lease_ms : entry->lease_ms;
}

void new_row_fill(struct new_row *row, struct vault *vault, struct claim_call *claim)
{
    struct claim_entry *entry = &claim->decision.entry;
    struct bytes payload = claim_call_payload(claim);
    buffer_truncate(&row->cell, 0);
    buffer_truncate(&row->label_text, 0);
    buffer_truncate(&row->label_cell, 0);
    if (payload.data)
        entry_row_seal_payload(vault, BYTES_OF(claim->key), digest_bytes(&entry->fingerprint),
                               payload, &row->cell);
    /* A row that only remembers a fence is nobody's. */
    bool has_account = entry->attempt && claim->has_account;
    bool has_label = has_account && claim->tenant;
    if (has_label)
        fill_label(row, vault, claim);
    random_fill(&entry->version, sizeof entry->version);

    struct param *values = row->values;
    values[ENVELOPE_ROW_KEY] = param_bytes(BYTES_OF(claim->key));
    values[ENVELOPE_ROW_VERSION] = param_integer(entry->version);
    values[ENVELOPE_ROW_FENCE] = param_integer(entry->fence);
    values[ENVELOPE_ROW_TTL_MS] = param_integer(entry->is_kept ? -entry->ttl_ms : entry->ttl_ms);
    values[ENVELOPE_ROW_LEASE_MS] = param_integer(stored_lease(entry));
    values[ENVELOPE_ROW_STATE_AT] = param_integer(entry->state_at);
    values[ENVELOPE_ROW_KEPT_UNTIL] = param_integer(entry->expires_at);
    values[ENVELOPE_ROW_STATE] = param_integer(entry->state);
    values[ENVELOPE_ROW_FINGERPRINT] = param_bytes(digest_bytes(&entry->fingerprint));
    values[ENVELOPE_ROW_CLAIM] = param_bytes(digest_bytes(&entry->claim));
    values[ENVELOPE_ROW_CELL] = param_bytes(payload.data ? buffer_bytes(&row->cell) : NO_BYTES);
    values[ENVELOPE_ROW_ATTEMPT] = param_integer_or_null(entry->attempt > 1, entry->attempt);
    values[ENVELOPE_ROW_RESOLVE] = param_bytes(digest_bytes(&entry->resolve));
    values[ENVELOPE_ROW_LABEL] = param_bytes(has_label ? buffer_bytes(&row->label_cell) : NO_BYTES);
    values[ENVELOPE_ROW_ACCOUNT] = param_uuid(has_account ? &claim->account : NULL);
    values[ENVELOPE_ROW_TENANT] = param_uuid(has_label ? &row->tenant_hash : NULL);
    values[ENVELOPE_ROW_METHOD] = param_integer_or_null(has_label, row->method_hash);
    values[ENVELOPE_ROW_NAME] = param_integer_or_null(
        has_label, has_label ? label_hash_key(vault, claim->tenant, claim->given.key) : 0);
    values[NEW_ROW_EXPECTED] = param_integer(claim->stored.version);
    values[NEW_ROW_PLACE] = param_place(&claim->place);
}

void new_row_free(struct new_row *row)
{
    buffer_free(&row->cell);
    buffer_free(&row->label_text);
    buffer_free(&row->label_cell);
}

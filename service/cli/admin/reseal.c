#include "cli/commands.h"

#include "base/encoding.h"
#include "vault/reseal.h"

#include <stdio.h>

static void on_page(const char *table, const struct reseal_counts *counts)
{
    show_progress("%s: %lld cells read, %lld resealed", table, (long long)counts->seen,
                  (long long)counts->resealed);
}

static void on_failure(const char *table, const struct cell_place *place)
{
    auto_buffer row = {0};
    hex_encode(&row, place->owner);
    buffer_text(&row, place->row.size ? " " : "");
    hex_encode(&row, place->row);
    show_progress("%s", "");
    fprintf(stderr, "semel: a cell of %s will not open, and was left alone: %s\n", table, row.data);
}

static json_t *counts_json(const struct reseal_counts *counts)
{
    return json_pack("{sI sI sI}", "resealed", (json_int_t)counts->resealed, "plain",
                     (json_int_t)counts->plain, "failed", (json_int_t)counts->failed);
}

char *command_reseal(struct settings *settings, const char *argument)
{
    (void)argument;
    if (!settings->keyring)
        return memory_format("reseal needs a keyring: set SEMEL_KEYRING");
    settings->allow_plain = true;
    auto_storage storage = {0};
    char *error = storage_unlock_existing(&storage, settings);
    if (error)
        return error;

    const struct reseal_plan plan = {settings->seal_plain, on_page, on_failure};
    struct reseal_counts total = {0};
    json_auto_t *tables = json_array();
    for (enum sealed_table_id table = 0; table < SEALED_TABLE_COUNT; table++) {
        struct reseal_counts counts = {0};
        if (!storage.is_missing && !reseal_table(storage.vault, storage.db, table, &plan, &counts))
            return storage_failure(&storage);
        json_t *line = json_pack("{ss}", "table", sealed_tables[table].name);
        json_object_update_new(line, counts_json(&counts));
        json_array_append_new(tables, line);
        total.resealed += counts.resealed;
        total.plain += counts.plain;
        total.failed += counts.failed;
    }
    json_t *result = counts_json(&total);
    json_object_update_new(result, json_pack("{sO ss}", "tables", tables, "event", "reseal"));
    show_result(result);
    return total.failed ? memory_format("%lld cells would not open", (long long)total.failed)
                        : NULL;
}

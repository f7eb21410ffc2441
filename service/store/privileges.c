#include "store/privileges.h"

#include "store/schema.h"

static void run_each(struct db *db, const struct query *statements, struct params params)
{
    auto_rows rows = db_run(db, statements, params);
    for (size_t row = 0; row < rows_count(rows); row++)
        schema_run(db, "%s", rows_bytes(rows, row, 0).data);
}

void privileges_revoke_defaults(struct db *db, bool from_all)
{
    auto_free char *names = schema_list_names();
    run_each(db, &sql_privileges_to_revoke, PARAMS(param_text(names), param_integer(from_all)));
}

void privileges_extend(struct db *db)
{
    auto_free char *names = schema_list_names();
    run_each(db, &sql_privileges_to_extend, PARAMS(param_text(names)));
}

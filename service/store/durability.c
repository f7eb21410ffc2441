#include "store/durability.h"

#include "base/log.h"
#include "store/pool.h"

char *durability_check(struct db *db)
{
    static bool has_warned;
    auto_rows found = db_run(db, &sql_session_durability, NO_PARAMS);
    if (!found || pool_settings(db_pool(db))->trust_storage)
        return NULL;
    bool writes_pages = rows_integer(found, 0, DURABILITY_ROW_FULL_PAGE_WRITES);
    if (!writes_pages && !has_warned)
        log_event("database_unsafe", "PostgreSQL has full_page_writes=off, so a power cut can "
                                     "damage its data, unless the storage never tears a page");
    has_warned = !writes_pages;
    if (rows_integer(found, 0, DURABILITY_ROW_FSYNC))
        return NULL;
    return memory_format("PostgreSQL has fsync=off, so a power cut can lose what Semel has "
                         "acknowledged, and work would run twice. Turn it on, or pass "
                         "--trust-storage if this host's storage makes it safe");
}

/* The account's earlier imports: the table `import`, and GET /imports. */
#pragma once

#include "call/call.h"
#include "files/import/cells.h"
#include "records/ledger/ledger.h"

/* Once it has written all. `began` is the account's counter from before. `order` is ORDER_UNKNOWN
 * unless some date read both ways. */
void past_add(struct ledger *ledger, const struct uuid *id, int64_t began, int64_t written,
              enum date_order order);

/* The `import_row`s of those that wrote anything, oldest first. */
struct rows *past_read(struct ledger *ledger);

/* How the import that made the record of that birth read its dates. */
enum date_order past_date_order(const struct rows *past, int64_t born);

/* Whether it is older than them all. */
bool past_precedes(const struct rows *past, int64_t born);

extern const struct form past_list_form;
void past_list(struct call *call, struct ledger *ledger);

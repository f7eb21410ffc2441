/* Methods on a whole account: backup, restore and erasure. */
#pragma once

#include "records/write/submission.h"

void account_backup(struct call *call, struct ledger *ledger);
extern const struct write_stages restore_stages;
extern const struct write_stages erase_stages;

/* Methods on a whole account: backup, restore, erasure, and its tokens. */
#pragma once

#include "methods/call.h"

extern const struct form token_form;

void account_backup(struct call *call, struct ledger *ledger);
void account_restore(struct call *call, struct ledger *ledger);
void account_erase(struct call *call, struct ledger *ledger);
void account_create_token(struct call *call, struct db *db);
void account_revoke_token(struct call *call, struct db *db);

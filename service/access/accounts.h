/* The accounts that a caller may act for, and which of a tenant's have changed. */
#pragma once

#include "call/call.h"

/* GET /accounts. While it waits it holds no worker. */
void accounts_start_list(struct call *call);

/* Notes that a call has changed its account. Each account may be noted once. */
void accounts_note_change(struct columns *changes, const struct call *call);

/* Each queues a statement inside the transaction that holds those accounts' locks. */
void accounts_send_changes(struct db *db, struct columns *changes);
void accounts_send_erasure(struct db *db, const struct digest *account);

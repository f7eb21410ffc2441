/* GET /duplicates: the groups of each kind in turn, a bounded amount of reading at a time. */
#pragma once

#include "call/call.h"
#include "records/ledger/ledger.h"

void review_list(struct call *call, struct ledger *ledger);

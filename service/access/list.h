/* GET /tokens and GET /tokens/self. */
#pragma once

#include "call/call.h"

void tokens_list(struct call *call, struct db *db);
void tokens_show_self(struct call *call);

/* GET /claims. */
#pragma once

#include "call/call.h"

void listing_claims(struct call *call, struct db *db);

/* Finding entries: GET /claims, and the counts for /metrics. */
#pragma once

#include "call/call.h"

void listing_claims(struct call *call, struct db *db);

/* Sets the gauges of unfinished entries, across all tenants. */
void listing_record_unfinished(struct db *db);

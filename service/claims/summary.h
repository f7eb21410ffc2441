/* Counts of the entries that have no result: GET /claims/summary, and the gauges of /metrics. */
#pragma once

#include "call/call.h"

void summary_claims(struct call *call, struct db *db);
void summary_record_gauges(struct db *db);

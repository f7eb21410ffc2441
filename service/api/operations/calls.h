/* Methods for whoever runs the service: sweeping, health, readiness and metrics. */
#pragma once

#include "call/call.h"

void operations_gc(struct call *call, struct db *db);
void operations_health(struct exchange *exchange);
void operations_ready(struct call *call, struct db *db);

/* The data is one string, in Prometheus's text format. It is given with the database down too. */
void operations_metrics(struct call *call, struct db *db);

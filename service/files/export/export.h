/* GET /export: an account's records as a file for a person or another system to read. */
#pragma once

#include "call/call.h"

#define EXPORT_CSV_MEDIA "text/csv"
#define EXPORT_FHIR_MEDIA "application/fhir+json"

extern const struct form export_form;

void export_records(struct call *call, struct ledger *ledger);

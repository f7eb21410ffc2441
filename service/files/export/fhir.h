/* An account as a FHIR R4 transaction, which a server can load twice without doubling anything. */
#pragma once

#include "files/export/walk.h"

/* A NULL kind stands for doses and measurements. `subject` refers to the patient. */
void fhir_export(struct export *export, const struct kind *kind, json_t *subject);

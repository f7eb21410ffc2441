/* Records as the resources of FHIR R4. Each function returns a new reference. */
#pragma once

#include "files/export/walk.h"

#define RESOURCE_IDENTIFIER_SYSTEM "urn:ietf:rfc:3986" /* Its values are URIs. */

struct record_uri {
    char text[sizeof "urn:uuid:" + sizeof(struct uuid_text)];
};

/* A resource's identifier, and its address within a bundle. */
struct record_uri resource_uri(const struct uuid *id);

/* A medication is one resource for each strength, which may be NULL. */
struct uuid resource_medication_id(const struct record *medication, const json_t *strength);

/* A reference to the patient: by id if the receiving server's is known, or else by the actor. */
json_t *resource_subject(const char *patient_id, const char *tenant, const char *actor);

json_t *resource_of_medication(const struct record *medication, const json_t *strength);
json_t *resource_of_intake(const struct exported *intake, json_t *subject);
json_t *resource_of_measurement(const struct exported *measurement, json_t *subject);

/* The panel that stands for the observations of two readings. */
json_t *resource_of_blood_pressure(json_t *systolic, const json_t *diastolic);

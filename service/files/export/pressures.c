#include "files/export/pressures.h"

#include "files/export/codes.h"
#include "files/export/resources.h"

bool pressures_hold(struct pressures *pressures, const struct exported *measurement,
                    json_t *observation)
{
    json_t *shown = (json_t *)measurement->shown;
    struct vital_sign sign;
    if (!codes_vital_sign(json_get_bytes(shown, "type"), json_get_bytes(shown, "unit"), &sign))
        return false;
    bool is_systolic = !strcmp(sign.loinc, LOINC_SYSTOLIC);
    if (!is_systolic && strcmp(sign.loinc, LOINC_DIASTOLIC) != 0)
        return false;
    if (!pressures->readings)
        pressures->readings = json_array();
    pressures->time = measurement->time;
    json_array_append_new(pressures->readings,
                          json_pack("{sb sO sO sO*}", "systolic", is_systolic, "observation",
                                    observation, "source", json_object_get(shown, "source"),
                                    "externalId", json_object_get(shown, "externalId")));
    return true;
}

/* Readings that may be a pair have the same key. */
static char *key_of(const json_t *reading, bool by_id)
{
    const char *id = by_id ? json_get_text(reading, "externalId") : NULL;
    return memory_format("%s\n%s", json_get_text(reading, "source"), id ? id : "");
}

/* A guess would give one reading another's half, so a pair must be alone under its key. Returns the
 * readings that are left. */
static json_t *pair_up(const json_t *readings, bool by_id, json_t *resources)
{
    json_auto_t *groups = json_object();
    size_t index;
    json_t *reading;
    json_array_foreach(readings, index, reading) {
        auto_free char *key = key_of(reading, by_id);
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_array_insert(
            json_object_get(groups, key),
            json_get_flag(reading, "systolic") ? 0 : json_array_size(json_object_get(groups, key)),
            reading);
    }
    json_t *left = json_array();
    const char *key;
    json_t *group;
    json_object_foreach(groups, key, group) {
        const json_t *first = json_array_get(group, 0);
        const json_t *second = json_array_get(group, 1);
        if (json_array_size(group) == 2 && json_get_flag(first, "systolic") &&
            !json_get_flag(second, "systolic"))
            json_array_append_new(
                resources, resource_of_blood_pressure(json_object_get(first, "observation"),
                                                      json_object_get(second, "observation")));
        else
            json_array_extend(left, group);
    }
    return left;
}

json_t *pressures_release(struct pressures *pressures)
{
    json_t *resources = json_array();
    json_auto_t *held = pressures->readings;
    pressures->readings = NULL;
    json_auto_t *without_shared_id = pair_up(held, true, resources);
    json_auto_t *single = pair_up(without_shared_id, false, resources);
    for (size_t i = 0; i < json_array_size(single); i++)
        json_array_append(resources, json_object_get(json_array_get(single, i), "observation"));
    return resources;
}

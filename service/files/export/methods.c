#include "files/export/methods.h"

#include "files/export/export.h"

#define SHEET                                                                                  \
    "localTime,type,value,unit,note,measuredAt,utcOffset,timeZone,metadata,source,externalId," \
    "idempotencyKey,revision,recordId\r\n"                                                     \
    "2026-03-01 08:05:00,weight,71.5,kg,,2026-03-01T08:05:00+01:00,'+01:00,,,api,scale-17,,0," \
    "019ca875-0c00-7001-9d11-5c2f6e8a9b70\r\n"

static const struct form bundle = {
    {FIELDS({"resourceType", &field_text, .required = true, .constant = "'Bundle'",
             .example = "'Bundle'"},
            {"type", &field_text, .required = true, .constant = "'transaction'",
             .example = "'transaction'"},
            {"entry", &field_any, .keywords = "{'type':'array','items':{'type':'object'}}",
             .about = "Conditional creates of Medication, MedicationAdministration and "
                      "Observation. Absent if there are none."})},
    .name = "FhirBundle",
};

/* clang-format off */
const struct method export_methods[] = {
    {"records.export", SCOPE_READ, &export_form, .lane = LANE_BULK, .read = export_records,
     .needs_client = true,
     .answers = ANSWERS({200, "A sheet in UTF-8, oldest row first.", NULL, SHEET, EXPORT_CSV_MEDIA},
                        {200, "Or a FHIR R4 Bundle.", &bundle, NULL, EXPORT_FHIR_MEDIA}),
     .route = {"GET /export", BODY_NONE, "exportRecords", TOPIC_MOVING_DATA,
               "Export doses and measurements as CSV or FHIR",
               "From one snapshot. A download that falls short of its Content-Length is cut off."}},
    {0},
};
/* clang-format on */

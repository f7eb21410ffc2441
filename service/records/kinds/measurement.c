/* One measured value. A device may give one id to several types, so the type is in the identity. */
#include "base/text.h"
#include "records/write/warnings.h"

#define FLOAT_EXACT 16777216.0 /* Beyond it, single precision runs whole numbers together. */

static const struct field content[] = {
    {"type", LABEL_FIELD, .required = true, .help = "What was measured, such as weight.",
     .example = "'weight'"},
    {"value", &field_number, .required = true, .example = "71.5"},
    {"unit", LABEL_FIELD, .required = true, .help = "Such as kg.", .example = "'kg'"},
    {"measuredAt", &field_instant, .required = true, .help = "When, with an offset."},
    {"note", NOTE_FIELD},
    {0},
};

/* An app that keeps single precision passes 71.4 on as 71.4000015258789. */
static double coarse_value(const json_t *measurement)
{
    double value = json_number_value(json_object_get(measurement, "value"));
    return value > -FLOAT_EXACT && value < FLOAT_EXACT ? (float)value : value;
}

static bool same_reading(const json_t *left, const json_t *right)
{
    if (coarse_value(left) != coarse_value(right))
        return false;
    auto_free char *left_unit = text_fold(json_get_bytes(left, "unit"));
    auto_free char *right_unit = text_fold(json_get_bytes(right, "unit"));
    return !strcmp(left_unit, right_unit);
}

static void warn(struct write *write, struct probing *probing)
{
    if (warnings_is_arrival(write))
        probe_same_content(probing, write, ANY_TIME_MS);
    if (warnings_is_change(write))
        probe_same_reading(probing, write);
}

const struct kind kind_measurement = {
    .id = 3,
    .name = "measurement",
    .plural = "measurements",
    .title = "Measurement",
    .about = "One measured value. Its type is part of its external identity.",
    .content = content,
    .source_field = "source",
    .identity_field = "type",
    .time_field = "measuredAt",
    .subject = FIELDS({"type", LABEL_FIELD, .about = "Only this type."}),
    .subject_label = "measurement-type",
    .warn = warn,
    .same_reading = same_reading,
};

#include "files/export/codes.h"

#include "base/text.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define UNITS(...) ((const struct unit[]){__VA_ARGS__, {0}})
#define HEALTHKIT_PREFIX "hkquantitytypeidentifier"

/* All words are as `keyword` gives them. */
struct unit {
    const char *ucum;
    const char *const *words;
};

/* clang-format off */
static const struct unit lengths[] = {
    {"cm", WORDS("cm")}, {"[in_i]", WORDS("in", "inch", "inches", "ini")}, {0}};
static const struct unit pressures[] = {{"mm[Hg]", WORDS("mmhg")}, {0}};

static const struct {
    const char *loinc;
    const char *display;
    const char *const *types;
    const struct unit *units;
} vital_signs[] = {
    {"29463-7", "Body weight", WORDS("weight", "bodyweight", "bodymass", "weightbodymass"),
     UNITS({"kg", WORDS("kg", "kgs", "kilogram", "kilograms")}, {"g", WORDS("g", "gram", "grams")},
           {"[lb_av]", WORDS("lb", "lbs", "lbav", "pound", "pounds")})},
    {"8302-2", "Body height", WORDS("height", "bodyheight"), lengths},
    {"9843-4", "Head Occipital-frontal circumference", WORDS("headcircumference"), lengths},
    {"39156-5", "Body mass index (BMI) [Ratio]", WORDS("bmi", "bodymassindex"),
     UNITS({"kg/m2", WORDS("kg/m2", "kg/m^2", "count")})},
    {"8867-4", "Heart rate",
     WORDS("heartrate", "pulse", "pulserate", "restingheartrate", "heartrateresting"),
     UNITS({"/min", WORDS("/min", "1/min", "count/min", "bpm", "beats/min", "beats/minute")})},
    {"9279-1", "Respiratory rate", WORDS("respiratoryrate", "respirationrate", "breathingrate"),
     UNITS({"/min", WORDS("/min", "1/min", "count/min", "bpm", "brpm", "breaths/min",
                          "breaths/minute")})},
    {"8310-5", "Body temperature", WORDS("temperature", "bodytemperature"),
     UNITS({"Cel", WORDS("cel", "c", "\u00b0c", "oc", "degc", "celsius")},
           {"[degF]", WORDS("f", "\u00b0f", "of", "degf", "fahrenheit")})},
    {"2708-6", "Oxygen saturation in Arterial blood",
     WORDS("oxygensaturation", "bloodoxygensaturation", "bloodoxygen", "spo2"),
     UNITS({"%", WORDS("%", "percent")})},
    {LOINC_SYSTOLIC, "Systolic blood pressure",
     WORDS("systolic", "bloodpressuresystolic", "systolicbloodpressure", "bpsystolic",
           "systolicbp"), pressures},
    {LOINC_DIASTOLIC, "Diastolic blood pressure",
     WORDS("diastolic", "bloodpressurediastolic", "diastolicbloodpressure", "bpdiastolic",
           "diastolicbp"), pressures},
};

static const struct unit dose_units[] = {
    {"g", WORDS("g")}, {"mg", WORDS("mg")}, {"ug", WORDS("ug", "mcg", "\u03bcg")},
    {"mL", WORDS("ml")}, {"[iU]", WORDS("iu")}, {0}};
/* clang-format on */

/* Without case, spacing or brackets, so that Heart Rate, heart_rate and heartRate are one. The
 * caller frees it. */
static char *keyword(struct bytes text)
{
    char *word = text_fold(text);
    char *end = word;
    for (const char *at = word; *at; at++)
        if (!strchr(" _-.()[]", *at))
            *end++ = *at;
    *end = '\0';
    return word;
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static const char *find_unit(const struct unit *units, struct bytes text)
{
    auto_free char *word = keyword(text);
    while (units->ucum && !is_among(word, units->words))
        units++;
    return units->ucum;
}

bool codes_vital_sign(struct bytes type, struct bytes unit, struct vital_sign *out)
{
    auto_free char *word = keyword(type);
    const char *name = word;
    if (bytes_starts_with(bytes_from(name), HEALTHKIT_PREFIX))
        name += strlen(HEALTHKIT_PREFIX);
    for (size_t i = 0; i < COUNT(vital_signs); i++) {
        const char *ucum =
            is_among(name, vital_signs[i].types) ? find_unit(vital_signs[i].units, unit) : NULL;
        if (ucum) {
            *out = (struct vital_sign){vital_signs[i].loinc, vital_signs[i].display, ucum};
            return true;
        }
    }
    return false;
}

const char *codes_dose_unit(struct bytes unit)
{
    return unit.data ? find_unit(dose_units, unit) : NULL;
}

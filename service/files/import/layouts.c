/* docs/import.md says where each layout comes from. Types and names here go into identities. */
#include "files/import/layout.h"

#include "files/import/cells.h"

#define WORDS(...) ((const struct word[]){__VA_ARGS__, {0}})

const char *const layout_names[] = {
    "semel", "medtimer", "mytherapy", "medisafe", "health-auto-export", "openscale", NULL};

static const struct word own_outcomes[] = {
    {"", "taken"}, {"taken", "taken"}, {"skipped", "skipped"}, {"missed", "missed"}, {0}};

static const struct word health_outcomes[] = {
    {"taken", "taken"},
    {"已服用", "taken"},
    {"skipped", "skipped"},
    {"notinteracted", "missed"},
    {"snoozed", "missed"},
    {"notlogged", "missed"},
    {"notificationnotsent", "missed"},
    {0},
};

/* Where the two versions differ, the first header is version 2's. */
static const struct value_column openscale_values[] = {
    {"weight", "weight", .unit_source = UNIT_WEIGHT},
    {"fat|bodyfat", "body_fat", .unit_source = UNIT_COMPOSITION},
    {"water", "body_water", .unit_source = UNIT_COMPOSITION},
    {"muscle", "muscle", .unit_source = UNIT_COMPOSITION},
    {"protein", "protein", .unit_source = UNIT_COMPOSITION},
    {"ecw", "extracellular_water", .unit_source = UNIT_COMPOSITION},
    {"icw", "intracellular_water", .unit_source = UNIT_COMPOSITION},
    {"lbm|lbw", "lean_body_mass", .unit_source = UNIT_WEIGHT},
    {"bone", "bone_mass", .unit_source = UNIT_WEIGHT},
    {"bcm", "body_cell_mass", .unit_source = UNIT_WEIGHT},
    {"waist", "waist", .unit_source = UNIT_LENGTH},
    {"hip|hips", "hips", .unit_source = UNIT_LENGTH},
    {"chest", "chest", .unit_source = UNIT_LENGTH},
    {"thigh", "thigh", .unit_source = UNIT_LENGTH},
    {"biceps", "biceps", .unit_source = UNIT_LENGTH},
    {"neck", "neck", .unit_source = UNIT_LENGTH},
    {"caliper1", "caliper_1", .unit_source = UNIT_LENGTH},
    {"caliper2", "caliper_2", .unit_source = UNIT_LENGTH},
    {"caliper3", "caliper_3", .unit_source = UNIT_LENGTH},
    {"caliper", "body_fat_caliper", "%"},
    {"visceralfat", "visceral_fat", "1"},
    {"bmi", "bmi", "kg/m2"},
    {"whr", "waist_hip_ratio", "1"},
    {"whtr", "waist_height_ratio", "1"},
    {"calories", "calories", "kcal"},
    {"bmr", "basal_metabolic_rate", "kcal"},
    {"tdee", "daily_energy_expenditure", "kcal"},
    {"heartrate", "heart_rate", "bpm"},
    {"impedance", "impedance", "Ω"},
    {"impedancelow", "impedance_low", "Ω"},
    {0},
};

/* clang-format off */
#define OWN_COLUMNS                                                                      \
    [ROLE_NAME] = {"medication", .required = true}, [ROLE_OUTCOME] = {"outcome"},        \
    [ROLE_AMOUNT] = {"amount"}, [ROLE_UNIT] = {"unit"},                                  \
    [ROLE_DOSE_TAKEN] = {"dosetaken"}, [ROLE_NOTE] = {"note"},                           \
    [ROLE_EXTERNAL_ID] = {"externalid"},                                                 \
    [ROLE_STATUS] = {"status"}, [ROLE_TICK] = {"taken"},                                 \
    [ROLE_SKIPPED_TICK] = {"skipped"}, [ROLE_MISSED_TICK] = {"missed"},                  \
    [ROLE_TAKEN_CLOCK] = {"takentime|time"}, [ROLE_SCHEDULED_CLOCK] = {"scheduledtime"}, \
    [ROLE_OTHER_TYPE] = {"type"}, [ROLE_OTHER_VALUE] = {"value"},                        \
    [ROLE_OTHER_TIME] = {"measuredat"}

/* Its versions differ in the columns before the two that end in (ISO 8601). */
#define MEDTIMER(count, ...)                                                             \
    .name = "medtimer",                                                                  \
    .columns = {[ROLE_NAME] = {"name", 2, true}, [ROLE_DOSE_TAKEN] = {"dosage", 3},      \
                [ROLE_SCHEDULED_FOR] = {"remindediso8601|timeiso8601", (count) - 1, true}, \
                [ROLE_TAKEN_AT] = {"takeniso8601", count, true},                         \
                [ROLE_SHOWN_SCHEDULED] = {"reminded|time", 1},                           \
                [ROLE_SHOWN_TAKEN] = {"taken", 4}, __VA_ARGS__},                         \
    .passes_over = "tags", .width = (count),                                             \
    .time_suffix = "iso8601", .quotes_nothing = true, .always_scheduled = true,          \
    .untimed_is_missed = true, .marks_cycles = true
/* clang-format on */

const struct layout layouts[] = {
    {
        .name = "semel",
        .columns = {OWN_COLUMNS, [ROLE_TAKEN_AT] = {"takenat", .required = true},
                    [ROLE_SCHEDULED_FOR] = {"scheduledfor"}},
        .outcomes = own_outcomes,
        .is_own = true,
        .taken_unless_denied = true,
    },
    {MEDTIMER(9, [ROLE_DURATION] = {"interval", 6}, [ROLE_NOTE] = {"notes", 7})},
    {MEDTIMER(8, [ROLE_DURATION] = {"interval", 6})},
    {MEDTIMER(7, [ROLE_DURATION] = {0})},
    {MEDTIMER(6, [ROLE_DURATION] = {0})},
    {
        .name = "mytherapy",
        .columns = {[ROLE_TAKEN_AT] = {"actualdate", 1, true},
                    [ROLE_SCHEDULED_FOR] = {"scheduleddate", 2, true},
                    [ROLE_ROW_TYPE] = {"type", 3, true},
                    [ROLE_NAME] = {"name", 4, true},
                    [ROLE_AMOUNT] = {"value", 5},
                    [ROLE_UNIT] = {"unit", 6},
                    [ROLE_OUTCOME] = {"status", 7, true},
                    [ROLE_NOTE] = {"note", 8}},
        .width = 8,
        .dose_types = "drug",
        .measurement_types = "measurement|labvalue",
        .outcomes =
            WORDS({"confirmed", "taken"}, {"rejected", "skipped"}, {"autoskipped", "missed"}),
        .time_is_of_answer = true,
    },
    {
        .name = "medisafe",
        .columns = {[ROLE_ROW_TYPE] = {"type", 1, true},
                    [ROLE_NAME] = {"name", 2, true},
                    [ROLE_TAKEN_AT] = {"recordedon", 3, true},
                    [ROLE_SCHEDULED_FOR] = {"scheduledfor", 4, true},
                    [ROLE_OUTCOME] = {"value", 5, true},
                    [ROLE_NOTE] = {"notes", 6}},
        .width = 6,
        .dose_types = "medication",
        .outcomes = WORDS({"taken", "taken"}, {"skipped", "skipped"}, {"missed", "missed"}),
        .time_is_of_answer = true,
    },
    {
        .name = "medisafe",
        .columns = {[ROLE_NAME] = {"name", .required = true},
                    [ROLE_SCHEDULED_FOR] = {"scheduledfor", .required = true},
                    [ROLE_TAKEN_AT] = {"recordedon", .required = true},
                    [ROLE_OUTCOME] = {"dosestatus", .required = true},
                    [ROLE_AMOUNT] = {"dosage"},
                    [ROLE_UNIT] = {"unit"},
                    [ROLE_MEDICATION_DOSE] = {"medstrength"},
                    [ROLE_NOTE] = {"notes"}},
        .outcomes = WORDS({"taken", "taken"}, {"dismissed", "skipped"}, {"skipped", "skipped"},
                          {"missed", "missed"}, {"pending", "missed"}, {"snooze", "missed"},
                          {"deleted", NULL}),
        .passes_over = "groupid|condition",
        .untimed_is_on_time = true,
        .time_is_of_answer = true,
        .times_are_utc = true,
    },
    {
        .name = "health-auto-export",
        .columns = {[ROLE_TAKEN_AT] = {"date", 1, true},
                    [ROLE_SCHEDULED_FOR] = {"scheduleddate", 2, true},
                    [ROLE_NAME] = {"medication", 3, true},
                    [ROLE_AMOUNT] = {"dosage", 5},
                    [ROLE_UNIT] = {"unit", 7},
                    [ROLE_OUTCOME] = {"status", 8, true},
                    [ROLE_TAKEN_CLOCK] = {"time"},
                    [ROLE_SCHEDULED_CLOCK] = {"scheduledtime"}},
        .passes_over = "nickname|scheduleddosage|archived|codings",
        .width = 10,
        .outcomes = health_outcomes,
        .time_is_of_answer = true,
        .seconds_vary = true,
    },
    {
        /* As people type it. The other names for a column count only here, since a file with
         * `takenAt` must read as it did when its rows were stored. */
        .name = "semel",
        .columns =
            {[ROLE_NAME] = {"medication|medicationname|medicine|drug", .required = true},
             [ROLE_TAKEN_AT] = {"takenat|takendate|datetaken|date|datetime|timestamp|day|time",
                                .required = true},
             [ROLE_TAKEN_CLOCK] = {"takentime|timetaken|time|hour"},
             [ROLE_SCHEDULED_FOR] = {"scheduledfor|scheduleddate"},
             [ROLE_SCHEDULED_CLOCK] = {"scheduledtime"},
             [ROLE_OUTCOME] = {"outcome"},
             [ROLE_STATUS] = {"status"},
             [ROLE_TICK] = {"taken"},
             [ROLE_SKIPPED_TICK] = {"skipped"},
             [ROLE_MISSED_TICK] = {"missed"},
             [ROLE_AMOUNT] = {"amount|quantity"},
             [ROLE_UNIT] = {"unit|units"},
             [ROLE_DOSE_TAKEN] = {"dosetaken|dose|dosage"},
             [ROLE_NOTE] = {"note|notes|comment|comments"},
             [ROLE_EXTERNAL_ID] = {"externalid"},
             [ROLE_OTHER_TYPE] = {"type"},
             [ROLE_OTHER_VALUE] = {"value"},
             [ROLE_OTHER_TIME] = {"measuredat"}},
        .outcomes = own_outcomes,
        .is_own = true,
        .takes_mapping = true,
        .time_is_of_answer = true,
        .day_may_be_midnight = true,
    },
    {
        .name = "semel",
        .columns = {OWN_COLUMNS, [ROLE_SCHEDULED_FOR] = {"scheduledfor", .required = true}},
        .outcomes = own_outcomes,
        .is_own = true,
        .takes_mapping = true,
    },
    {
        .name = "semel",
        .sort = SORT_MEASUREMENT,
        .columns = {[ROLE_NAME] = {"type", .required = true},
                    [ROLE_AMOUNT] = {"value", .required = true},
                    [ROLE_TAKEN_AT] = {"measuredat|date|datetime|timestamp|day|time",
                                       .required = true},
                    [ROLE_TAKEN_CLOCK] = {"time|hour"},
                    [ROLE_UNIT] = {"unit|units"},
                    [ROLE_NOTE] = {"note|notes|comment|comments"},
                    [ROLE_EXTERNAL_ID] = {"externalid"}},
        .is_own = true,
        .takes_mapping = true,
        .day_may_be_midnight = true,
    },
    {
        .name = "openscale",
        .sort = SORT_MEASUREMENT,
        .columns = {[ROLE_TAKEN_AT] = {"datetime|date", .required = true},
                    [ROLE_TAKEN_CLOCK] = {"time"},
                    [ROLE_AMOUNT] = {"weight", .required = true},
                    [ROLE_UNIT] = {"unit|units"}, /* Of the weight, in a list typed by hand. */
                    [ROLE_NOTE] = {"comment|note|notes"}},
        .values = openscale_values,
        .day_may_be_midnight = true,
        .seconds_vary = true,
        .known_by_minute = true,
    },
    {0},
};

const struct layout layout_mapped_values = {
    .name = "semel",
    .sort = SORT_MEASUREMENT,
    .columns = {[ROLE_TAKEN_AT] = {"measuredat|date|datetime|timestamp|day|time", .required = true},
                [ROLE_TAKEN_CLOCK] = {"time|hour"},
                [ROLE_NOTE] = {"note|notes|comment|comments"}},
    .values = (const struct value_column[]){{0}},
    .takes_mapping = true,
    .day_may_be_midnight = true,
};

const struct layout layout_medtimer_backup = {
    .name = "medtimer",
    .outcomes = WORDS({"taken", "taken"}, {"skipped", "skipped"}, {"raised", "missed"},
                      {"deleted", NULL}, {"acknowledged", NULL}),
    .always_scheduled = true,
    .time_is_of_answer = true,
    .marks_cycles = true,
};

const struct layout layout_health_doses = {
    .name = "health-auto-export",
    .outcomes = health_outcomes,
    .time_is_of_answer = true,
    .seconds_vary = true,
    .known_by_minute = true,
    .comes_in_pieces = true,
};

const struct layout layout_health_metrics = {
    .name = "health-auto-export",
    .sort = SORT_MEASUREMENT,
    .values_change = true,
};

const struct column export_columns[ROLE_COUNT] = {
    [ROLE_RECORD_ID] = {"recordid"},
    [ROLE_MEDICATION_ID] = {"medicationid"},
    [ROLE_MEDICATION_DOSE] = {"medicationdose"},
    [ROLE_SOURCE] = {"source"},
    [ROLE_IDEMPOTENCY_KEY] = {"idempotencykey"},
    [ROLE_REVISION] = {"revision"},
    [ROLE_UTC_OFFSET] = {"utcoffset"},
    [ROLE_TIME_ZONE] = {"timezone"},
    [ROLE_METADATA] = {"metadata"},
    [ROLE_SHOWN_TAKEN] = {"localtime"},
};

bool layout_word_in(struct bytes cell, const char *words)
{
    auto_free char *word = cell_keyword(cell.data ? cell : bytes_from(""));
    for (const char *at = words; at && *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        if (bytes_equal((struct bytes){at, size}, bytes_from(word)))
            return true;
        at += size;
    }
    return false;
}

const struct word *layout_find_word(const struct word *words, struct bytes cell)
{
    auto_free char *keyword = cell_keyword(cell.data ? cell : bytes_from(""));
    for (const struct word *word = words; word && word->word && (*keyword || !cell.size); word++)
        if (!strcmp(keyword, word->word))
            return word;
    return NULL;
}

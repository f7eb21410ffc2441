#include "files/import/column_sense.h"

#include "base/text.h"
#include "files/import/cells.h"
#include "files/import/words.h"

#include <ctype.h>

#define WHETHER "whether a dose was taken"
#define WHICH_HALF "which half of the day a time is in"
#define WHOSE "whose a row is"

enum {
    VALUE_LIMIT = 80,
    PEOPLE_LIMIT = 30,
    NAME_WORDS_LIMIT = 3,
    CODES_LIMIT = 4,
};

/* Whole headers, as keywords. */
static const char taken_headers[] =
    "given|administered|done|took|wastaken|wasgiven|istaken|dosegiven|tookit|completed|"
    "eingenommen|genommen|pris|tomado|tomada";
static const char skipped_headers[] = "refused|declined|held|withheld|omitted|skip";
static const char missed_headers[] = "nottaken|notgiven|forgot|forgotten";
static const char person_headers[] =
    "patient|patientname|patientid|person|personname|who|whose|for|forwhom|user|username|userid|"
    "profile|profilename|child|kid|resident|client|member|familymember|pet|name|firstname|"
    "fullname|paciente|persona|personne|benutzer";
static const char zone_headers[] = "timezone|tz|zone|utcoffset|offset";

/* Parts of headers. */
static const char outcome_parts[] =
    "given|taken|administ|skip|missed|refus|omit|cancel|delet|void|status|outcome|invalid|exclu";
static const char untaken_parts[] =
    "notgiven|nottaken|notadmin|nonadmin|skip|missed|refus|omit|omission|withh";
static const char person_parts[] =
    "patient|person|user|profile|resident|client|subject|participant|member|owner|mrn|bewohner";
static const char count_parts[] =
    "qty|count|tablet|tabs|pills|capsules|puffs|times|multipl|number|anzahl|menge|cantidad|quantit";
static const char harmless_parts[] =
    "pharmac|doctor|physician|prescri|nurse|carer|caregiver|givenby|administeredby|takenby|"
    "enteredby|recordedby|loggedby|witness|initials|clinic|hospital|manufactur|brand|generic|batch|"
    "route|site|location|place|reason|condition|indication|purpose|symptom|sideeffect|mood|feeling|"
    "pain|weather|food|meal|fasting|asneeded|refill|stock|left|remaining|price|cost|colo|shape|"
    "categor|device|source|weekday|dayofweek|timeofday|month|frequen|instruction|archived|"
    "reminder|posture|position|irregular|remark|comment|memo|bemerk|notiz|wochentag|apotheke|farmacia|arzt";
static const char harmless_headers[] = "by|lot|prn|form|type|kind|tag|tags|day|app|arm|slot|gp|rx|"
                                       "id|row|no|nr|where|why|how|class|period|shop|store|room|"
                                       "misc|info|details|extra";

/* Values. */
static const char denials[] = "no|not|never|didnt|none|skipped|skip|missed|refused|declined|held|"
                              "withheld|omitted|forgot|forgotten|cancelled|canceled|deleted|void|"
                              "planned|pending|scheduled|upcoming|vomited|nicht";
static const char refusals[] = "skipped|missed|refused|declined|withheld|omitted|refill";
static const char forms[] =
    "tablet|tablets|pill|pills|capsule|capsules|liquid|syrup|drops|injection|"
    "inhaler|patch|cream|spray|dose|drug|medication|supplement|vitamin|prn|"
    "regular|scheduled|prescription|otc";
static const char relatives[] = "me|myself|self|mum|mom|mother|mama|dad|father|papa|wife|husband|"
                                "partner|son|daughter|baby|grandma|grandpa|granny|oma|opa|dog|cat";
static const char units[] = "mg|g|mcg|µg|μg|ug|ml|iu|units|tablet|tablets|drops|puffs|kg|lb|lbs|st|"
                            "mmoll|mgdl|mmhg|cm";

static bool has_part(struct bytes header, const char *parts)
{
    auto_free char *word = cell_keyword(header);
    for (const char *at = parts; *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        if (memmem(word, strlen(word), at, size))
            return true;
        at += size;
    }
    return false;
}

static struct bytes first_word(struct bytes cell)
{
    size_t size = 0;
    while (size < cell.size && (isalpha((unsigned char)cell.data[size]) || cell.data[size] == '\''))
        size++;
    return (struct bytes){cell.data, size};
}

static bool is_untaken(struct bytes cell)
{
    const char *bracket = memchr(cell.data, '(', cell.size);
    if (bracket)
        cell = (struct bytes){bracket, cell.size - (size_t)(bracket - cell.data)};
    const struct word *status = layout_find_word(words_of_status, cell);
    return status && strcmp(status->outcome, "taken") != 0;
}

/* `No` alone is a tick, and `no side effects` is no denial. */
static bool is_denial(struct bytes cell)
{
    struct bytes first = first_word(cell);
    return first.size && layout_word_in(first, denials) && !layout_word_in(first, "no|none");
}

void column_values_add(struct column_values *values, struct bytes cell, int64_t line)
{
    values->has_blank |= !cell.size;
    if (!cell.size)
        return;
    if (!values->line)
        values->line = line;
    bool has_room = json_object_size(values->distinct) < DISTINCT_LIMIT && cell.size <= VALUE_LIMIT;
    if (!has_room && values->has_more && !isalpha((unsigned char)*cell.data))
        return;
    auto_free char *folded = cell.size <= VALUE_LIMIT ? text_fold(cell) : NULL;
    if (folded && json_has(values->distinct, folded))
        return;
    values->has_untaken = values->has_untaken || is_untaken(cell);
    values->has_denial = values->has_denial || values->has_untaken || is_denial(cell);
    values->has_more |= !has_room;
    if (has_room)
        json_object_set_new_nocheck(values->distinct, folded, json_from_bytes(cell));
}

bool column_values_vary(const struct column_values *values)
{
    return values->has_more || values->has_denial ||
           json_object_size(values->distinct) + values->has_blank > 1;
}

typedef bool value_test(struct bytes value);

static size_t count_of(const struct column_values *values, value_test *test)
{
    size_t count = 0;
    const char *folded;
    json_t *value;
    json_object_foreach(values->distinct, folded, value)
        count += test(json_text(value));
    return count;
}

static bool all(const struct column_values *values, value_test *test)
{
    return !values->has_more && count_of(values, test) == json_object_size(values->distinct);
}

/* A slip of the pen must not hide what a column is. */
static bool most(const struct column_values *values, value_test *test)
{
    return 2 * count_of(values, test) >= json_object_size(values->distinct) && !values->has_more;
}

static bool is_half_day(struct bytes value)
{
    return layout_word_in(value, "am|pm");
}

static bool is_tick(struct bytes value)
{
    return layout_find_word(words_of_tick, value);
}

static bool is_lettered_tick(struct bytes value)
{
    return !isdigit((unsigned char)*value.data) && is_tick(value);
}

static bool is_status(struct bytes value)
{
    return layout_find_word(words_of_status, value);
}

static bool is_refusal(struct bytes value)
{
    return layout_word_in(first_word(value), refusals);
}

static bool is_form(struct bytes value)
{
    return layout_word_in(value, forms);
}

/* A word or two, or a sign: what a column holds that sorts its rows, in whatever language. */
static bool is_code(struct bytes value)
{
    size_t words = 1;
    for (size_t i = 0; i < value.size; i++) {
        if (isdigit((unsigned char)value.data[i]) || value.data[i] == '\n')
            return false;
        words += value.data[i] == ' ';
    }
    return words <= 2;
}

static bool is_part_of_day(struct bytes value)
{
    return value.size > 1 && words_half_day(value, 0) != HALF_UNKNOWN;
}

static bool is_weekday(struct bytes value)
{
    return layout_word_in(value, "monday|tuesday|wednesday|thursday|friday|saturday|sunday|mon|tue|"
                                 "wed|thu|fri|sat|sun");
}

static bool is_relative(struct bytes value)
{
    return layout_word_in(value, relatives);
}

static bool is_unit(struct bytes value)
{
    return layout_word_in(value, units);
}

static bool is_one(struct bytes value)
{
    return bytes_equal(value, bytes_from("1"));
}

static bool is_zone(struct bytes value)
{
    static const char *const areas[] = {"Africa/",   "America/",   "Asia/",
                                        "Atlantic/", "Australia/", "Europe/",
                                        "Indian/",   "Pacific/",   "US/"};
    for (size_t i = 0; i < COUNT(areas); i++)
        if (bytes_starts_with(value, areas[i]))
            return true;
    return value.size > 2 && cell_read_offset(value, &(int64_t){0});
}

static bool is_zone_letters(struct bytes value)
{
    return layout_word_in(value, "cet|cest|bst|est|edt|cst|cdt|mst|mdt|pst|pdt|jst|ist|aest|aedt");
}

/* A few words, of which the first has a capital or is in a script that has none. */
static bool is_name(struct bytes value)
{
    size_t words = 1;
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (byte < 0x80 && !isalpha(byte) && !strchr(" .,'-", byte))
            return false;
        words += byte == ' ';
    }
    return words <= NAME_WORDS_LIMIT && !islower((unsigned char)*value.data) &&
           !is_weekday(value) && !is_part_of_day(value);
}

static struct column_sense sense_outcome(const struct table *table, struct bytes header,
                                         const struct column_values *values)
{
    /* An app's own status is read in its own words. */
    bool may_read = table->layout->is_own && !table->is_export && !values->has_more &&
                    table->columns[ROLE_OUTCOME] == NO_COLUMN &&
                    table->columns[ROLE_STATUS] == NO_COLUMN &&
                    count_of(values, is_tick) + count_of(values, is_status) ==
                        json_object_size(values->distinct);
    if (may_read && layout_word_in(header, taken_headers))
        return (struct column_sense){ROLE_TICK, WHETHER};
    if (may_read && all(values, is_tick) && layout_word_in(header, skipped_headers))
        return (struct column_sense){ROLE_SKIPPED_TICK, WHETHER};
    if (may_read && all(values, is_tick) && layout_word_in(header, missed_headers))
        return (struct column_sense){ROLE_MISSED_TICK, WHETHER};
    bool is_binary = most(values, is_lettered_tick) ||
                     (all(values, is_tick) && (values->has_blank || !all(values, is_one)));
    bool is_suspect = is_binary || values->has_denial ||
                      (column_values_vary(values) && count_of(values, is_status)) ||
                      (column_values_vary(values) && has_part(header, outcome_parts)) ||
                      layout_word_in(header, taken_headers);
    return (struct column_sense){ROLE_COUNT, is_suspect ? WHETHER : NULL};
}

static const char *suspicion_of(const struct table *table, struct bytes header,
                                const struct column_values *values)
{
    size_t distinct = json_object_size(values->distinct);
    if (most(values, is_half_day))
        return WHICH_HALF;
    if (most(values, is_zone) || most(values, is_zone_letters) ||
        layout_word_in(header, zone_headers))
        return "which zone a time is in";
    if (table->columns[ROLE_UNIT] == NO_COLUMN && all(values, is_unit))
        return "which unit a number has";
    if (table->layout->sort == SORT_DOSE && has_part(header, count_parts) && !all(values, is_one))
        return "how much was taken";
    if (distinct > 1 &&
        (has_part(header, person_parts) || (distinct <= PEOPLE_LIMIT && all(values, is_name))))
        return WHOSE;
    if (table->layout->sort != SORT_DOSE && has_part(header, "delet|invalid|exclu|void"))
        return "whether a row counts";
    if (table->layout->is_own && table->layout->sort == SORT_DOSE && column_values_vary(values) &&
        distinct <= CODES_LIMIT && all(values, is_code) && !most(values, is_weekday) &&
        !most(values, is_part_of_day))
        return WHETHER ", or " WHOSE;
    return NULL;
}

static bool lacks_outcome(const struct table *table)
{
    static const enum role roles[] = {ROLE_OUTCOME, ROLE_STATUS, ROLE_TICK, ROLE_SKIPPED_TICK,
                                      ROLE_MISSED_TICK};
    for (size_t i = 0; i < COUNT(roles); i++)
        if (table->columns[roles[i]] != NO_COLUMN)
            return false;
    return table->layout->is_own && table->layout->sort == SORT_DOSE;
}

const char *column_suspicion_of_text(const struct table *table, const struct column_values *values)
{
    return lacks_outcome(table) && values->has_untaken ? WHETHER : NULL;
}

/* Under a header that is mostly harmless, such as `Reason`. `Kind` is German for a child. */
static const char *suspicion_despite_header(const struct table *table, struct bytes header,
                                            const struct column_values *values)
{
    if (table->layout->sort == SORT_DOSE && count_of(values, is_status) && values->has_denial)
        return WHETHER;
    if (lacks_outcome(table) && (has_part(header, untaken_parts) || count_of(values, is_refusal)))
        return WHETHER;
    if (layout_word_in(header, "kind") && json_object_size(values->distinct) > 1 &&
        all(values, is_name) && !count_of(values, is_form))
        return WHOSE;
    return NULL;
}

struct column_sense column_sense(const struct table *table, struct bytes header,
                                 const struct column_values *values)
{
    struct column_sense harmless = {ROLE_COUNT};
    if (!values->line)
        return harmless;
    if (json_object_size(values->distinct) && all(values, is_half_day))
        return (struct column_sense){ROLE_HALF_DAY, WHICH_HALF};
    if (layout_word_in(header, zone_headers) && all(values, is_zone))
        return (struct column_sense){ROLE_ZONE, "which zone a time is in"};
    if (layout_word_in(header, person_headers))
        return (struct column_sense){ROLE_PERSON, column_values_vary(values) ? WHOSE : NULL};
    if (values->moves_clock)
        return (struct column_sense){ROLE_COUNT, WHICH_HALF};
    if (has_part(header, harmless_parts) || layout_word_in(header, harmless_headers))
        return (struct column_sense){ROLE_COUNT, suspicion_despite_header(table, header, values)};
    if (json_object_size(values->distinct) > 1 && all(values, is_relative))
        return (struct column_sense){ROLE_PERSON, WHOSE};
    struct column_sense sense =
        table->layout->sort == SORT_DOSE ? sense_outcome(table, header, values) : harmless;
    if (!sense.suspicion && json_object_size(values->distinct) && !most(values, is_lettered_tick))
        sense.suspicion = json_object_size(values->distinct) > 1 && count_of(values, is_relative)
                              ? WHOSE
                              : suspicion_of(table, header, values);
    return sense;
}

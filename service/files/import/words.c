#include "files/import/words.h"

const struct word words_of_status[] = {
    {"taken", "taken"},          {"took", "taken"},
    {"done", "taken"},           {"given", "taken"},
    {"administered", "taken"},   {"eingenommen", "taken"},
    {"genommen", "taken"},       {"pris", "taken"},
    {"tomado", "taken"},         {"tomada", "taken"},
    {"skipped", "skipped"},      {"skip", "skipped"},
    {"refused", "skipped"},      {"declined", "skipped"},
    {"held", "skipped"},         {"withheld", "skipped"},
    {"omitted", "skipped"},      {"ausgelassen", "skipped"},
    {"übersprungen", "skipped"}, {"omitido", "skipped"},
    {"omitida", "skipped"},      {"missed", "missed"},
    {"nottaken", "missed"},      {"notgiven", "missed"},
    {"notdone", "missed"},       {"notadministered", "missed"},
    {"forgot", "missed"},        {"forgotten", "missed"},
    {"vergessen", "missed"},     {"verpasst", "missed"},
    {"oublié", "missed"},        {"olvidado", "missed"},
    {"olvidada", "missed"},      {0},
};

const struct word words_of_tick[] = {
    {"yes", "taken"},    {"y", "taken"},         {"x", "taken"},
    {"true", "taken"},   {"1", "taken"},         {"✓", "taken"},
    {"✔", "taken"},      {"✔️", "taken"},    {"✅", "taken"},
    {"☑", "taken"},      {"ja", "taken"},        {"oui", "taken"},
    {"sí", "taken"},     {"si", "taken"},        {"sì", "taken"},
    {"sim", "taken"},    {"tak", "taken"},       {"да", "taken"},
    {"はい", "taken"},   {"是", "taken"},        {"wahr", "taken"},
    {"vrai", "taken"},   {"verdadero", "taken"}, {"no", "missed"},
    {"n", "missed"},     {"false", "missed"},    {"0", "missed"},
    {"✗", "missed"},     {"✘", "missed"},        {"❌", "missed"},
    {"☐", "missed"},     {"nein", "missed"},     {"non", "missed"},
    {"não", "missed"},   {"nee", "missed"},      {"nej", "missed"},
    {"nie", "missed"},   {"нет", "missed"},      {"いいえ", "missed"},
    {"否", "missed"},    {"falsch", "missed"},   {"faux", "missed"},
    {"falso", "missed"}, {"kyllä", "taken"},     {"igen", "taken"},
    {"evet", "taken"},   {"ano", "taken"},       {"da", "taken"},
    {"ei", "missed"},    {"nem", "missed"},      {"hayır", "missed"},
    {"ne", "missed"},    {"nei", "missed"},      {0},
};

enum half_day words_half_day(struct bytes cell, int64_t hour)
{
    if (layout_word_in(cell, "am|a|morning|breakfast|vorm|vormittags|morgens|früh|matin|mañana|"
                             "mattina|午前|上午|오전"))
        return HALF_AM;
    if (layout_word_in(cell, "pm|p|afternoon|evening|dinner|supper|nachm|nachmittags|abends|abend|"
                             "aprèsmidi|soir|tarde|pomeriggio|sera|午後|下午|오후"))
        return HALF_PM;
    if (layout_word_in(cell, "noon|midday|lunch|mittags|midi"))
        return hour % 12 < 6 ? HALF_PM : HALF_AM;
    if (layout_word_in(cell, "night|bedtime|nachts|nuit|noche|notte"))
        return hour % 12 < 6 ? HALF_AM : HALF_PM;
    return HALF_UNKNOWN;
}

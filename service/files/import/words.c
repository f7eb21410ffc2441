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
    {"yes", "taken"},     {"y", "taken"},      {"x", "taken"},         {"true", "taken"},
    {"1", "taken"},       {"✓", "taken"},      {"✔", "taken"},         {"✔️", "taken"},
    {"✅", "taken"},       {"☑", "taken"},      {"ja", "taken"},        {"oui", "taken"},
    {"sí", "taken"},      {"si", "taken"},     {"sì", "taken"},        {"sim", "taken"},
    {"tak", "taken"},     {"да", "taken"},     {"はい", "taken"},      {"是", "taken"},
    {"wahr", "taken"},    {"vrai", "taken"},   {"verdadero", "taken"}, {"no", "missed"},
    {"n", "missed"},      {"false", "missed"}, {"0", "missed"},        {"✗", "missed"},
    {"✘", "missed"},      {"❌", "missed"},     {"☐", "missed"},        {"nein", "missed"},
    {"non", "missed"},    {"não", "missed"},   {"nee", "missed"},      {"nej", "missed"},
    {"nie", "missed"},    {"нет", "missed"},   {"いいえ", "missed"},   {"否", "missed"},
    {"falsch", "missed"}, {"faux", "missed"},  {"falso", "missed"},    {0},
};

#include "support/harness.h"

#include "files/import/cells.h"

Test(cells, reads_the_usual_spellings_of_a_time)
{
    static const char *const spellings[] = {"2026-03-01 20:05",        "2026/3/1 20:05:00",
                                            "01.03.2026 20:05",        "1/3/26 8:05 PM",
                                            "1 Mar 2026, 20:05",       "1-Mar-26 8:05 p.m.",
                                            "March 1, 2026 at 8:05pm", "46082.8368055556",
                                            "2026-03-01 12:05 -0800",  "2026-03-01T20:05:00.000Z"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        struct cell_time time;
        cr_assert(cell_read_time(bytes_from(spellings[i]), ORDER_DMY, &time), "%s", spellings[i]);
        cr_assert_str_eq(instant_format(time.ms).text, "2026-03-01T20:05:00.000Z", "%s",
                         spellings[i]);
    }
}

Test(cells, refuses_a_time_that_would_take_a_guess)
{
    static const char *const spellings[] = {
        "2026-03-01", "26-03-01 08:00",       "30.02.2026 08:00", "1/3/26 13:05 PM",
        "46082.84",   "2026-03-01 08:00 CET", "2026-03-01 8"};
    for (size_t i = 0; i < COUNT(spellings); i++)
        cr_expect_not(cell_read_time(bytes_from(spellings[i]), ORDER_DMY, &(struct cell_time){0}),
                      "%s", spellings[i]);
}

Test(cells, reads_a_number_only_where_its_marks_are_clear)
{
    static const struct {
        const char *text;
        unsigned marks;
        enum number_verdict verdict;
        double value;
    } cases[] = {
        {"1,5", 0, NUMBER_OK, 1.5},
        {"0,125", 0, NUMBER_OK, 0.125},
        {"1.234,5", 0, NUMBER_OK, 1234.5},
        {"1,234.5", 0, NUMBER_OK, 1234.5},
        {"5E+02", 0, NUMBER_OK, 500},
        {"1,250", MARK_COMMA, NUMBER_OK, 1.25},
        {"1,250", MARK_POINT, NUMBER_AMBIGUOUS},
        {"1.250", 0, NUMBER_AMBIGUOUS},
        {"12,345", MARK_POINT | MARK_IS_PROVEN, NUMBER_OK, 12345},
        {"12.345", MARK_POINT | MARK_IS_PROVEN, NUMBER_OK, 12.345},
        {"1.234.567", 0, NUMBER_OK, 1234567},
        {"1.2.3", 0, NUMBER_MALFORMED},
        {"１２．５", 0, NUMBER_OK, 12.5},
        {"1 5", 0, NUMBER_MALFORMED},
        {"NaN", 0, NUMBER_MALFORMED},
        {"1e999", 0, NUMBER_MALFORMED},
        {"1,2.5", 0, NUMBER_MALFORMED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        double value = 0;
        unsigned mark;
        cr_assert_eq(cell_read_number(bytes_from(cases[i].text), cases[i].marks, &value, &mark),
                     cases[i].verdict, "%s", cases[i].text);
        cr_assert(cases[i].verdict != NUMBER_OK || value == cases[i].value, "%s", cases[i].text);
    }
}

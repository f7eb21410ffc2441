#include "support/harness.h"

#include "claims/fingerprint.h"

#include <math.h>
#include <stdio.h>

static const char *canonical(const char *source)
{
    json_auto_t *value = json_read(bytes_from(source), NULL, NULL);
    auto_buffer text = {0};
    cr_assert(value && json_write_canonical(&text, value), "%s", source);
    return text_of("%s", text.data);
}

Test(canonical, agrees_with_the_rfc_8785_vectors)
{
    static const char *const names[] = {"arrays",  "french", "structures",
                                        "unicode", "values", "weird"};
    const char *folder = text_of("%s/../shared/vectors/jcs", getenv("SEMEL_TEST_ROOT"));
    if (!*read_text(text_of("%s/input/arrays.json", folder)))
        cr_skip_test("the vectors are not beside the checkout");
    for (size_t i = 0; i < COUNT(names); i++)
        cr_assert_str_eq(canonical(read_text(text_of("%s/input/%s.json", folder, names[i]))),
                         read_text(text_of("%s/output/%s.json", folder, names[i])));
}

Test(canonical, spells_numbers_as_ecmascript_does_and_keeps_integers_whole)
{
    static const char *const cases[][2] = {
        {"1.0", "1"},
        {"-0.0", "0"},
        {"0.1", "0.1"},
        {"1e20", "100000000000000000000"},
        {"1e21", "1e+21"},
        {"0.000001", "0.000001"},
        {"-1.5e-7", "-1.5e-7"},
        {"5e-324", "5e-324"},
        {"1e23", "1e+23"},
        {"1.7976931348623157e308", "1.7976931348623157e+308"},
        {"5.6843418860808015e-14", "5.684341886080802e-14"},
        {"9007199254740993", "9007199254740993"},
        {"-9223372036854775808", "-9223372036854775808"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        cr_assert_str_eq(canonical(cases[i][0]), cases[i][1]);
}

Test(canonical, sorts_names_by_utf16_units)
{
    cr_assert_str_eq(
        canonical("{\"\\uff01\":1,\"\\ud83d\\udc8a\":2,\"a\\u0000\":3,\"a\":\"\\u001f\\/\"}"),
        "{\"a\":\"\\u001f/\",\"a\\u0000\":3,\"\xf0\x9f\x92\x8a\":2,\"\xef\xbc\x81\":1}");
}

static int significant_digits(const char *text)
{
    int count = 0;
    int zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        if (*text != '.')
            zeros = *text == '0' ? zeros + 1 : 0;
    }
    return count - zeros;
}

Test(canonical, every_double_reads_back_and_no_digit_can_go)
{
    uint64_t seed = 8785;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = next_random(&seed) & (i % 4 ? UINT64_MAX : UINT64_C(0xfff) << 52);
        double number;
        memcpy(&number, &bits, sizeof number);
        if (!isfinite(number) || number == 0)
            continue;
        auto_buffer text = {0};
        json_write_number(&text, number);
        char shorter[40];
        int digits = significant_digits(text.data);
        snprintf(shorter, sizeof shorter, "%.*e", digits - 2, number);
        bool exponential = fabs(number) >= 1e21 || fabs(number) < 1e-6;
        if (strtod(text.data, NULL) != number || (digits > 1 && strtod(shorter, NULL) == number) ||
            exponential != (strchr(text.data, 'e') != NULL))
            cr_assert_fail("%a was written as %s", number, text.data);
    }
}

Test(fingerprint, leaves_out_what_is_ignored_and_nothing_else)
{
    json_auto_t *args =
        json_loads("{\"idempotencyKey\":1,\"_traceContext\":2,\"a/b\":3,\"list\":[4,5,6],"
                   "\"deep\":{\"at\":7,\"idempotencyKey\":8}}",
                   0, NULL);
    json_auto_t *ignore =
        json_pack("[sssss]", "/a~1b", "/list/0", "/list/1", "/deep/at", "/no/such");
    auto_buffer text = {0};
    cr_assert(fingerprint_text(&text, args, ignore));
    cr_assert_str_eq(text.data, "{\"deep\":{\"idempotencyKey\":8},\"list\":[null,null,6]}");
}

Test(json_read, says_where_a_document_is_malformed)
{
    struct json_fault fault;
    cr_assert_null(json_read(bytes_from("{\n \"\xc3\xa9\": nope}"), NULL, &fault));
    cr_assert(fault.line == 2 && fault.column == 10, "line %d, column %d", fault.line,
              fault.column);
}

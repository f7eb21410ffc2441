#include "support/harness.h"

#include "call/guard.h"

static void expect_shape(const char *id, const char *shape)
{
    cr_expect_str_eq(shape_name(guard_classify(bytes_from(id))), shape, "for %s", id);
}

Test(guard, gives_every_listed_verdict)
{
    json_auto_t *cases = json_loads(fixture("identifiers.json"), 0, NULL);
    const char *shape;
    size_t index;
    json_t *ids;
    json_t *id;
    cr_assert_eq(json_object_size(json_object_get(cases, "refuse")), SHAPE_STABLE);
    json_object_foreach(json_object_get(cases, "refuse"), shape, ids)
        json_array_foreach(ids, index, id)
            expect_shape(json_string_value(id), shape);
    json_array_foreach(json_object_get(cases, "accept"), index, id)
        expect_shape(json_string_value(id), "stable");
}

Test(guard, goes_by_rule_for_any_address_and_any_real_id)
{
    uint64_t seed = 23;
    for (int i = 0; i < 200; i++) {
        unsigned long long bits = next_random(&seed);
        unsigned long long address = bits >> (i % 61);
        expect_shape(text_of("0x%llx", address), "pointer_address");
        expect_shape(text_of("<App.Pill%d: 0x%llx; n=1>", i, address), "object_description");
        expect_shape(text_of("<pills.Dose object at 0x%llX>", address), "object_description");
        expect_shape(text_of("org.app.Dose$Entry@%x", (unsigned)bits), "object_description");
        expect_shape(text_of("%d.%05uE+%d", i % 9 + 1, (unsigned)bits % 100000, i % 20 + 11),
                     "lossy_number");
        expect_shape(text_of("%llu", bits), "stable");
        expect_shape(text_of("%llx", bits), "stable");
        expect_shape(text_of("zigbee:0x%016llx", bits), "stable");
        expect_shape(text_of("0x%016llx%016llx", bits, address), "stable");
        expect_shape(text_of("Dose@2026%04d", i), "stable");
    }
}

Test(guard, knows_other_spellings_of_each_shape)
{
    static const char *const cases[][2] = {
        {"Dose@1e4a7dd4", "object_description"},
        {"HASH(0x55d0c8)", "object_description"},
        {"(*main.Dose)(0xc000012345)", "object_description"},
        {"table: 0x55d0c8", "object_description"},
        {"UNDEFINED", "placeholder"},
        {"Optional(nil)", "placeholder"},
        {"dose-${id}", "placeholder"},
        {"#VALUE!", "placeholder"},
        {"System.Object", "placeholder"},
        {"[object Array]", "placeholder"},
        {"1E+15", "lossy_number"},
        {"John.Doe@cafe.example", "stable"},
        {"1.2.3", "stable"},
        {"none-7", "stable"},
        {"dose-${id}-1772352000", "stable"},
        {"1772352000.123", "stable"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_shape(cases[i][0], cases[i][1]);
}

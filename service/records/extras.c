#include "records/extras.h"

#include "base/instant.h"
#include "base/zone.h"
#include "records/forms.h"

#define UTC_OFFSET "utcOffset"
#define OFFSET_PATTERN "^[+-]([01][0-9]|2[0-3]):[0-5][0-9]$"

/* A dose must land even if this host has no rules for its zone. */
static json_t *read_zone(const struct field *field, json_t *value, struct issues *issues)
{
    if (zone_name_is_valid(json_text(value)))
        return json_incref(value);
    issues_add(issues, field->name, "invalid_time_zone", ZONE_ADVICE);
    return NULL;
}

static json_t *read_offset(const struct field *field, json_t *value, struct issues *issues)
{
    struct bytes text = json_text(value);
    auto_buffer time = {0};
    buffer_text(&time, "2000-01-01T00:00:00");
    buffer_add(&time, text);
    int64_t instant;
    if (text.size == strlen("+00:00") && (*text.data == '+' || *text.data == '-') &&
        instant_parse(buffer_bytes(&time), &instant) == INSTANT_OK)
        return json_text_is(value, "-00:00") ? json_null() : json_incref(value);
    issues_add(issues, field->name, "invalid_offset", "Must be an offset such as +09:00, or null.");
    return NULL;
}

/* Verbatim from here on, so its numbers keep their spelling and no walk of an answer enters it. */
static json_t *read_metadata(const struct field *field, json_t *value, struct issues *issues)
{
    auto_buffer text = {0};
    auto_buffer compact = {0};
    json_write(&text, value);
    int depth = json_compact(&compact, buffer_bytes(&text));
    if (*compact.data != '{')
        issues_add(issues, field->name, "invalid_type", "Must be a JSON object.");
    else if (compact.size > METADATA_LIMIT)
        issues_add(issues, field->name, "too_long", "Must have at most %d bytes as compact JSON.",
                   METADATA_LIMIT);
    else if (depth > METADATA_DEPTH_LIMIT)
        issues_add(issues, field->name, "too_deep", "Must nest at most %d levels deep.",
                   METADATA_DEPTH_LIMIT);
    else
        return json_verbatim(buffer_bytes(&compact));
    return NULL;
}

static const struct field_type field_offset = {"string", read_offset, .pattern = OFFSET_PATTERN};
static const struct field_type field_zone = {"string", read_zone,
                                             .narrowing = "{'pattern':'" ZONE_PATTERN "'}"};
static const struct field_type field_metadata = {"object", read_metadata};

static const struct field local_time[] = {
    {UTC_OFFSET, &field_offset, .keywords = "{'type':['string','null']}",
     .help = "Such as +09:00. Needed only if the time is given with Z.",
     .about = "The offset in which its time was sent, or null for Z. Send it only beside a Z."},
    {"timeZone", &field_zone, .help = "Where it happened, as Area/City, such as Asia/Tokyo."},
    {0},
};

static const struct field metadata[] = {
    {"metadata", &field_metadata, .keywords = "{'additionalProperties':true}",
     .help = "The app's own fields: any object of up to 16,384 bytes and 50 levels."},
    {0},
};

struct field *extras_fields(const struct kind *kind)
{
    const struct field *groups[] = {kind_has_local_time(kind) ? local_time : NULL, kind->extras,
                                    metadata};
    struct field *fields = memory_zeroed(1, sizeof *fields);
    size_t count = 0;
    for (size_t i = 0; i < COUNT(groups); i++) {
        for (const struct field *field = groups[i]; field && field->name; field++) {
            fields = memory_resize(fields, (count + 2) * sizeof *fields);
            fields[count] = *field;
            fields[count++].keeps_null = true;
        }
    }
    fields[count] = (struct field){0};
    return fields;
}

/* Times go out in UTC, so one that comes back unchanged says nothing new of its offset. */
static void take_offset(const struct record *record, const json_t *entry, const json_t *content,
                        json_t *extras)
{
    const char *name = kind_time_field(record->kind, content);
    const json_t *before = record_content(record);
    const json_t *time = json_object_get(entry, name);
    json_t *offset = json_get_aside(entry, name);
    if (offset)
        json_object_set_nocheck(extras, UTC_OFFSET, offset);
    else if (time && before && !json_has(entry, UTC_OFFSET) &&
             !json_equal(time, json_object_get(before, kind_time_field(record->kind, before))))
        json_object_del(extras, UTC_OFFSET);
}

/* NULL if that leaves none. */
static json_t *extras_after(const struct record *record, const json_t *entry, const json_t *content)
{
    json_auto_t *extras = record->extras ? json_copy(record->extras) : json_object();
    for (const struct field *field = forms_of(record->kind)->extras; field->name; field++) {
        if (!strcmp(field->name, STRENGTH_SINCE_FIELD))
            continue; /* It goes into the record's `strengths`. */
        if (json_is_null(json_object_get(entry, field->name)))
            json_object_del(extras, field->name);
        else
            json_copy_member(extras, entry, field->name);
    }
    if (kind_has_local_time(record->kind))
        take_offset(record, entry, content, extras);
    return json_object_size(extras) ? json_incref(extras) : NULL;
}

static bool differ(const json_t *left, const json_t *right)
{
    return (left || right) && !json_equal(left, right);
}

bool extras_would_change(const struct record *record, const json_t *entry, const json_t *content)
{
    json_auto_t *after = extras_after(record, entry, content);
    return differ(record->extras, after);
}

bool extras_apply(struct record *record, const json_t *entry, const json_t *content)
{
    json_auto_t *before = record->extras;
    record->extras = extras_after(record, entry, content);
    return differ(before, record->extras);
}

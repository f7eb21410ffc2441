#include "files/import/item.h"

#include "files/import/mapping.h"

/* Where a member is read from: the first of its roles that the table has, and for a time also the
 * column with the time of day. Any other is read from the field of its name in a mapping. */
static const struct {
    const char *member;
    enum role roles[2];
    enum role clock;
} sources[] = {
    {"medicationName", {ROLE_NAME, ROLE_COUNT}, ROLE_COUNT},
    {"takenAt", {ROLE_TAKEN_AT, ROLE_SCHEDULED_FOR}, ROLE_TAKEN_CLOCK},
    {"scheduledFor", {ROLE_SCHEDULED_FOR, ROLE_TAKEN_AT}, ROLE_SCHEDULED_CLOCK},
    {"outcome", {ROLE_OUTCOME, ROLE_STATUS}, ROLE_COUNT},
    {"type", {ROLE_OTHER_TYPE, ROLE_NAME}, ROLE_COUNT},
    {"value", {ROLE_OTHER_VALUE, ROLE_AMOUNT}, ROLE_COUNT},
    {"measuredAt", {ROLE_OTHER_TIME, ROLE_TAKEN_AT}, ROLE_TAKEN_CLOCK},
};

static const char *header_of(const struct table *table, enum role role)
{
    return role == ROLE_COUNT
               ? NULL
               : json_string_value(json_array_get(table->headers, table->columns[role]));
}

static json_t *column_of(const struct table *table, const json_t *member)
{
    for (size_t i = 0; i < COUNT(sources); i++) {
        if (!json_text_is(member, sources[i].member))
            continue;
        const char *header = header_of(table, sources[i].roles[0]);
        if (!header)
            header = header_of(table, sources[i].roles[1]);
        const char *clock = header_of(table, sources[i].clock);
        return header && clock ? json_sprintf("%s, %s", header, clock) : json_string(header);
    }
    for (const struct mapped_field *field = mapped_fields; field->name; field++)
        if (json_text_is(member, field->name))
            return json_string(header_of(table, field->role));
    return NULL;
}

void item_name_columns(struct item *item)
{
    for (size_t i = 0; item->table && i < issues_count(&item->issues); i++) {
        json_t *issue = json_array_get(item->issues.list, i);
        json_t *column = column_of(item->table, json_object_get(issue, "path"));
        if (column)
            json_object_set_new(issue, "column", column);
    }
}

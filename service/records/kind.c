#include "records/kind.h"

#define ADDRESS_OF_KIND(name) &kind_##name,
const struct kind *const kinds[KIND_COUNT] = {KINDS(ADDRESS_OF_KIND)};

const struct kind *kind_by_id(int64_t id)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (kinds[i]->id == id)
            return kinds[i];
    return NULL;
}

const struct kind *kind_by_name(const char *name)
{
    for (size_t i = 0; name && i < KIND_COUNT; i++)
        if (!strcmp(kinds[i]->name, name))
            return kinds[i];
    return NULL;
}

size_t kind_place(const struct kind *kind)
{
    size_t place = 0;
    while (place + 1 < KIND_COUNT && kinds[place] != kind)
        place++;
    return place;
}

const char *kind_parent_field(const struct kind *kind)
{
    return kind->parent ? kind->parent->reference->id_field : NULL;
}

const char *kind_source(const struct kind *kind, const json_t *object)
{
    const char *source = json_get_text(object, kind->source_field);
    return source ? source : DEFAULT_SOURCE;
}

const char *kind_time_field(const struct kind *kind, const json_t *content)
{
    return kind->listed_by ? kind->listed_by(content) : kind->time_field;
}

bool kind_has_local_time(const struct kind *kind)
{
    const struct field *field = kind->content;
    while (field->name && strcmp(field->name, kind->time_field) != 0)
        field++;
    return field->name != NULL;
}

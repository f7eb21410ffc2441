#include "records/duplicates/grouping.h"

struct member {
    struct position position;
    int64_t born;
    struct uuid *marks; /* Sorted. */
    size_t mark_count;
};

/* A member's place in the disjoint sets of one code. */
struct link {
    size_t parent;
    size_t next; /* The members of a set form a ring. */
    size_t size; /* This and `lead` count only at a root. */
    size_t lead;
};

struct grouping {
    struct member *members;
    size_t count;
    struct link *links[WARNING_COUNT]; /* NULL until a code has a pair. */
};

int position_order(const struct position *left, const struct position *right)
{
    if (left->at != right->at)
        return left->at > right->at ? -1 : 1;
    return uuid_compare(&right->id, &left->id);
}

int rank_order(const struct rank *left, const struct rank *right)
{
    int order = position_order(&left->lead, &right->lead);
    return order ? order : (int)left->code - (int)right->code;
}

struct grouping *grouping_new(size_t capacity)
{
    struct grouping *grouping = memory_zeroed(1, sizeof *grouping);
    grouping->members = memory_zeroed(capacity, sizeof *grouping->members);
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++)
        free(grouping->members[i].marks);
    for (size_t code = 0; code < WARNING_COUNT; code++)
        free(grouping->links[code]);
    free(grouping->members);
    free(grouping);
}

void grouping_add(struct grouping *grouping, const struct position *position, int64_t born,
                  struct bytes marks)
{
    struct member *member = &grouping->members[grouping->count++];
    *member = (struct member){*position, born, .mark_count = marks.size / sizeof(struct uuid)};
    if (!member->mark_count)
        return;
    member->marks = memcpy(memory_new(marks.size), marks.data, marks.size);
    qsort(member->marks, member->mark_count, sizeof *member->marks, uuid_compare);
}

static bool share_mark(const struct member *left, const struct member *right)
{
    for (size_t l = 0, r = 0; l < left->mark_count && r < right->mark_count;) {
        int order = uuid_compare(&left->marks[l], &right->marks[r]);
        if (!order)
            return true;
        l += order < 0;
        r += order > 0;
    }
    return false;
}

static struct link *links_of(struct grouping *grouping, enum warning code)
{
    if (!grouping->links[code]) {
        grouping->links[code] = memory_zeroed(grouping->count, sizeof(struct link));
        for (size_t i = 0; i < grouping->count; i++)
            grouping->links[code][i] = (struct link){i, i, 1, SIZE_MAX};
    }
    return grouping->links[code];
}

static size_t root_of(struct link *links, size_t member)
{
    while (links[member].parent != member)
        member = links[member].parent = links[links[member].parent].parent;
    return member;
}

static size_t lower(size_t left, size_t right)
{
    return left < right ? left : right;
}

bool grouping_pair(struct grouping *grouping, enum warning code, size_t owner, size_t other)
{
    struct link *links = links_of(grouping, code);
    struct link *kept = &links[root_of(links, owner)];
    struct link *joined = &links[root_of(links, other)];
    if (kept == joined)
        return true;
    if (kept->size + joined->size > GROUP_IDS_LIMIT ||
        share_mark(&grouping->members[owner], &grouping->members[other]))
        return false;
    size_t next = kept->next;
    kept->next = joined->next;
    joined->next = next;
    joined->parent = kept->parent;
    kept->size += joined->size;
    kept->lead = lower(owner, lower(kept->lead, joined->lead));
    return true;
}

static int compare_groups(const void *left, const void *right)
{
    return rank_order(&((const struct found_group *)left)->rank,
                      &((const struct found_group *)right)->rank);
}

struct found_group *grouping_list(const struct grouping *grouping, size_t *count)
{
    struct buffer list = {0};
    for (enum warning code = 0; code < WARNING_COUNT; code++) {
        const struct link *links = grouping->links[code];
        for (size_t i = 0; links && i < grouping->count; i++) {
            if (links[i].parent != i || links[i].size == 1)
                continue;
            struct found_group group = {{grouping->members[links[i].lead].position, code}, i};
            buffer_add(&list, BYTES_OF(group));
        }
    }
    *count = list.size / sizeof(struct found_group);
    if (list.data)
        qsort(list.data, *count, sizeof(struct found_group), compare_groups);
    return (struct found_group *)list.data;
}

static int compare_births(const void *left, const void *right)
{
    int64_t first = (*(const struct member *const *)left)->born;
    int64_t second = (*(const struct member *const *)right)->born;
    return (first > second) - (first < second);
}

json_t *grouping_ids(const struct grouping *grouping, const struct found_group *group)
{
    struct list members = {0};
    size_t number = group->member;
    do {
        list_add(&members, &grouping->members[number]);
        number = grouping->links[group->rank.code][number].next;
    } while (number != group->member);
    qsort(members.items, members.count, sizeof *members.items, compare_births);
    json_t *ids = json_array();
    for (size_t i = 0; i < members.count; i++)
        json_array_append_new(ids,
                              record_id_json(&((struct member *)members.items[i])->position.id));
    list_free(&members);
    return ids;
}

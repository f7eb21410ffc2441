#include "base/zone.h"

#include "base/collections.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/zone_names.h"
#include "base/zone_rules.h"

#include <dirent.h>
#include <pthread.h>
#include <regex.h>
#include <strings.h>

struct zone {
    const char *name;
    struct zone_rules rules;
};

static regex_t name_pattern;

static void compile_name_pattern(void)
{
    memory_require(!regcomp(&name_pattern, ZONE_PATTERN, REG_EXTENDED | REG_ICASE | REG_NOSUB));
}

bool zone_name_is_valid(struct bytes name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_name_pattern);
    return name.data && strlen(name.data) == name.size &&
           !regexec(&name_pattern, name.data, 0, NULL, 0);
}

/* Adds the folder's entry of that name, whatever its case, to the folder's path. */
static bool descend(struct buffer *path, struct bytes name)
{
    DIR *folder = opendir(path->data);
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry &&
           (strncasecmp(entry->d_name, name.data, name.size) != 0 || entry->d_name[name.size]))
        entry = readdir(folder);
    if (entry)
        buffer_format(path, "/%s", entry->d_name);
    closedir(folder);
    return entry != NULL;
}

/* Returns the name as its file spells it, which the caller frees, or NULL. */
static char *read_rules(const char *name, struct zone_rules *rules)
{
    const char *folder = getenv("TZDIR");
    auto_buffer path = {0};
    buffer_text(&path, folder && *folder ? folder : "/usr/share/zoneinfo");
    size_t start = path.size + 1;
    for (const char *part = name; *part; part += *part == '/') {
        size_t size = strcspn(part, "/");
        if (!descend(&path, (struct bytes){part, size}))
            return NULL;
        part += size;
    }
    auto_buffer file = {0};
    bool is_read = file_read(path.data, &file) && zone_rules_read(buffer_bytes(&file), rules);
    return is_read ? memory_format("%s", path.data + start) : NULL;
}

static struct zone *load(const char *name)
{
    struct zone zone = {0};
    zone.name = read_rules(name, &zone.rules);
    for (const struct former_zone *former = former_zones; !zone.name && former->name; former++) {
        auto_free char *found =
            strcasecmp(former->name, name) ? NULL : read_rules(former->successor, &zone.rules);
        zone.name = found ? former->name : NULL;
    }
    return zone.name ? memcpy(memory_new(sizeof zone), &zone, sizeof zone) : NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(((const struct zone *)left)->name, ((const struct zone *)right)->name);
}

const struct zone *zone_named(const char *name)
{
    static const struct zone utc = {"UTC"};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *loaded;
    if (!name || !strcasecmp(name, utc.name))
        return name ? &utc : NULL;
    pthread_mutex_lock(&lock);
    struct zone *zone = tree_find(&loaded, &(struct zone){name}, compare_names);
    if (!zone && zone_name_is_valid(bytes_from(name)) && (zone = load(name)))
        tree_add(&loaded, zone, compare_names);
    pthread_mutex_unlock(&lock);
    return zone;
}

const struct zone *zone_chosen(const char *name)
{
    return name && strncasecmp(name, "Etc/GMT", strlen("Etc/GMT")) != 0 ? zone_named(name) : NULL;
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

int64_t zone_offset_at(const struct zone *zone, int64_t instant)
{
    int64_t seconds = instant / SECOND_MS - (instant % SECOND_MS < 0);
    return zone_rules_offset(&zone->rules, seconds) * SECOND_MS;
}

static bool shows(const struct zone *zone, int64_t wall, int64_t offset)
{
    return zone_offset_at(zone, wall - offset) == offset;
}

/* The offset of a wall time: of a repeated one the later, and of an omitted one the earlier. */
static int64_t offset_of_wall(const struct zone *zone, int64_t wall)
{
    int64_t later = zone_offset_at(zone, wall + DAY_MS);
    return shows(zone, wall, later) ? later : zone_offset_at(zone, wall - DAY_MS);
}

int64_t zone_resolve(const struct zone *zone, int64_t wall, bool *is_ambiguous)
{
    int64_t before = offset_of_wall(zone, wall - DAY_MS);
    int64_t after = offset_of_wall(zone, wall + DAY_MS);
    bool before_holds = shows(zone, wall, before);
    bool after_holds = shows(zone, wall, after);
    *is_ambiguous = before != after && before_holds == after_holds;
    return wall - (after_holds && !before_holds ? after : before);
}

#include "cli/client/verdicts.h"

#include "base/text.h"
#include "cli/commands.h"
#include "files/import/sheet.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    FILE_LIMIT = 256 << 20
};

static const char *const members[] = {"key",     "outcome", "method", "actorId",
                                      "version", "reason",  "result"};

struct reading {
    json_t *verdicts;
    bool has_header;
    size_t columns[COUNT(members)];
    char *error;
};

static bool fail(struct reading *reading, int64_t line, const char *what)
{
    reading->error = memory_format("line %" PRId64 " of --from: %s", line, what);
    return false;
}

/* Takes the reference. */
static bool add(struct reading *reading, json_t *verdict, int64_t line)
{
    json_array_append_new(reading->verdicts, verdict);
    auto_free char *outcome = text_fold(json_get_bytes(verdict, "outcome"));
    bool is_done = !strcmp(outcome, "done");
    if (!json_get_bytes(verdict, "key").size)
        return fail(reading, line, "it needs a key, as text");
    if (!is_done && strcmp(outcome, "not_done") != 0 && strcmp(outcome, "notdone") != 0)
        return fail(reading, line, "the outcome must be done or not_done");
    const json_t *result = json_object_get(verdict, "result");
    if (!is_done && bytes_equal(json_verbatim_source(result), bytes_from("null")))
        json_object_del(verdict, "result");
    if (!is_done && json_has(verdict, "result"))
        return fail(reading, line, "work that was not done has no result");
    json_object_update_new(verdict, json_pack("{ss sI}", "outcome", is_done ? "done" : "not_done",
                                              "line", (json_int_t)line));
    return true;
}

static size_t member_named(struct bytes title)
{
    auto_free char *name = text_fold(title);
    size_t member = 0;
    while (member < COUNT(members) &&
           strcasecmp(strcmp(name, "actor") != 0 ? name : "actorId", members[member]) != 0)
        member++;
    return member;
}

static bool take_header(const struct row *row, struct reading *reading)
{
    reading->has_header = true;
    for (size_t member = 0; member < COUNT(members); member++)
        reading->columns[member] = SIZE_MAX;
    for (size_t column = 0; column < row->count; column++) {
        size_t member = member_named(row_cell(row, column));
        if (member < COUNT(members) && reading->columns[member] != SIZE_MAX)
            return fail(reading, row->line, "two columns have the same name");
        if (member < COUNT(members))
            reading->columns[member] = column;
    }
    return (reading->columns[0] != SIZE_MAX && reading->columns[1] != SIZE_MAX) ||
           fail(reading, row->line, "the header must name the columns key and outcome");
}

static bool take_row(const struct row *row, void *context)
{
    struct reading *reading = context;
    if (!reading->has_header)
        return take_header(row, reading);
    json_auto_t *verdict = json_object();
    for (size_t member = 0; member < COUNT(members); member++) {
        struct bytes cell = row_cell(row, reading->columns[member]);
        bool is_result = !strcmp(members[member], "result");
        json_auto_t *parsed = is_result && cell.size ? json_read(cell, NULL, NULL) : NULL;
        if (is_result && cell.size && !parsed)
            return fail(reading, row->line, "the result is not JSON");
        if (cell.size)
            json_object_set_new(verdict, members[member],
                                is_result ? json_verbatim(cell) : json_from_bytes(cell));
    }
    return add(reading, json_incref(verdict), row->line);
}

/* The separator is the one with which the header names its columns. */
static void read_sheet(struct reading *reading, struct bytes text)
{
    int64_t broken = 0;
    for (const char *separator = ",;\t"; *separator; separator++) {
        free(reading->error);
        *reading = (struct reading){reading->verdicts};
        broken = sheet_read(text, 1, &(struct dialect){*separator, .quoted = true, .strict = true},
                            take_row, reading);
        if (reading->has_header && reading->columns[0] != SIZE_MAX &&
            reading->columns[1] != SIZE_MAX)
            break;
    }
    if (broken && !reading->error)
        fail(reading, broken, "a quote is out of place");
}

/* Its members are named as columns are, and null stands for an empty cell. */
static bool take_object(struct reading *reading, json_t *object, int64_t line)
{
    json_auto_t *verdict = json_object();
    const char *title;
    json_t *value;
    json_object_foreach(object, title, value) {
        size_t member = member_named(bytes_from(title));
        if (member == COUNT(members) || json_is_null(value))
            continue;
        if (json_object_get(verdict, members[member]))
            return fail(reading, line, "two members have the same name");
        if (strcmp(members[member], "result") != 0 && !json_text(value).data) {
            auto_free char *what = memory_format("the %s must be text", members[member]);
            return fail(reading, line, what);
        }
        json_object_set(verdict, members[member], value);
    }
    return add(reading, json_incref(verdict), line);
}

static void read_lines(struct reading *reading, struct bytes text)
{
    static const struct json_slices result = {1, {"result"}};
    for (int64_t line = 1; text.size && !reading->error; line++) {
        const char *end = memchr(text.data, '\n', text.size);
        size_t size = end ? (size_t)(end + 1 - text.data) : text.size;
        struct bytes one = text_trim((struct bytes){text.data, size});
        text = (struct bytes){text.data + size, text.size - size};
        json_auto_t *verdict = one.size ? json_read(one, &result, NULL) : NULL;
        if (json_is_object(verdict))
            take_object(reading, verdict, line);
        else if (one.size)
            fail(reading, line, "each line must be one JSON object");
    }
}

static void note_time(json_t *verdicts, const char *path)
{
    struct stat file;
    if (!strcmp(path, "-") || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    int64_t written_at = file.st_mtim.tv_sec * 1000 + file.st_mtim.tv_nsec / 1000000;
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        json_object_set_new(json_array_get(verdicts, i), "writtenAt", json_integer(written_at));
}

char *verdicts_read(const char *path, json_t **out)
{
    auto_buffer bytes = {0};
    auto_buffer decoded = {0};
    auto_issues issues = {0};
    struct bytes text;
    if (!read_input(path, FILE_LIMIT, &bytes))
        return memory_format("cannot read --from: %s", strerror(errno));
    if (bytes.size > FILE_LIMIT)
        return memory_format("--from is larger than %d bytes", FILE_LIMIT);
    if (!sheet_decode(buffer_bytes(&bytes), NULL, &decoded, &text, &issues))
        return memory_format("--from must be text in UTF-8");
    struct reading reading = { *out = json_array()};
    struct bytes start = text_trim(text);
    if (bytes_starts_with(start, "{") || bytes_starts_with(start, "["))
        read_lines(&reading, text);
    else
        read_sheet(&reading, text);
    note_time(*out, path);
    return reading.error || json_array_size(*out) ? reading.error
                                                  : memory_format("--from holds no verdict");
}

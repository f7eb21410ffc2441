#include "cli/client/claims_view.h"

#include "cli/client/printable.h"

#include <stdio.h>

enum {
    WIDEST_COLUMN = 48, /* A longer cell is shown whole, and shifts only its own row. */
    LABEL_WIDTH = 20,
};

static const struct column {
    const char *title;
    const char *member;
} columns[CLAIMS_COLUMNS] = {
    {"STATE", "state"},     {"METHOD", "method"},     {"ACTOR", "actorId"},   {"KEY", "key"},
    {"ATTEMPT", "attempt"}, {"CLAIMED", "claimedAt"}, {"VERSION", "version"}, {"HOLDER", "holder"},
};

static void add_value(struct buffer *out, const json_t *value)
{
    if (json_text(value).data)
        printable_text(out, json_text(value));
    else if (!value || json_is_null(value))
        buffer_text(out, "-");
    else
        printable_json(out, value);
}

/* Without a claim, it is the column's title. */
static void add_cell(struct buffer *out, const json_t *claim, size_t column)
{
    if (claim)
        add_value(out, json_object_get(claim, columns[column].member));
    else
        buffer_text(out, columns[column].title);
}

static void widen(struct claims_page_view *view, const json_t *claim)
{
    for (size_t column = 0; column < CLAIMS_COLUMNS; column++) {
        auto_buffer cell = {0};
        add_cell(&cell, claim, column);
        size_t width = printable_width(buffer_bytes(&cell));
        if (width > view->widths[column] && width <= WIDEST_COLUMN)
            view->widths[column] = width;
    }
}

static void print_row(const struct claims_page_view *view, const json_t *claim)
{
    for (size_t column = 0; column < CLAIMS_COLUMNS; column++) {
        auto_buffer cell = {0};
        add_cell(&cell, claim, column);
        size_t width = printable_width(buffer_bytes(&cell));
        size_t gap = width < view->widths[column] ? view->widths[column] - width : 0;
        if (column + 1 < CLAIMS_COLUMNS)
            printf("%s%*s", cell.data, (int)gap + 2, "");
        else
            puts(cell.data);
    }
}

static void print_json(const char *before, const json_t *value, const char *after)
{
    auto_buffer text = {0};
    printable_json(&text, value);
    printf("%s%s%s", before, text.data, after);
}

void claims_view_json(const json_t *value)
{
    print_json("", value, "\n");
}

void claims_view_page(struct claims_page_view *view, const json_t *claims)
{
    widen(view, NULL);
    for (size_t i = 0; i < json_array_size(claims) && !view->as_json; i++)
        widen(view, json_array_get(claims, i));
    for (size_t i = 0; i < json_array_size(claims); i++, view->printed++) {
        if (view->as_json) {
            print_json(view->printed ? "," : "{\"claims\":[", json_array_get(claims, i), "");
            continue;
        }
        if (!view->printed)
            print_row(view, NULL);
        print_row(view, json_array_get(claims, i));
    }
}

void claims_view_end(const struct claims_page_view *view, const char *cursor)
{
    if (view->as_json) {
        json_auto_t *value = cursor ? json_from_bytes(bytes_from(cursor)) : json_null();
        print_json(view->printed ? "],\"cursor\":" : "{\"claims\":[],\"cursor\":", value, "}\n");
    } else if (cursor) {
        auto_buffer text = {0};
        printable_text(&text, bytes_from(cursor));
        fflush(stdout);
        fprintf(stderr, "There are more: add --all, or --cursor %s\n", text.data);
    } else if (!view->printed) {
        puts("No claims.");
    }
}

/* As one word for a shell. Text that cannot be shown as it is takes the $'...' form, in bytes. */
static void add_shell_word(struct buffer *out, struct bytes text)
{
    auto_buffer shown = {0};
    printable_text(&shown, text);
    bool is_plain = bytes_equal(buffer_bytes(&shown), text);
    buffer_text(out, is_plain ? "'" : "$'");
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (!is_plain && (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\'))
            buffer_format(out, "\\%03o", byte);
        else if (byte == '\'')
            buffer_text(out, "'\\''");
        else
            buffer_char(out, (char)byte);
    }
    buffer_text(out, "'");
}

static void print_ways_out(const json_t *entry)
{
    static const struct column naming[] = {
        {"--method", "method"}, {"--actor", "actorId"}, {"--key", "key"}, {"--version", "version"}};
    auto_buffer command = {0};
    buffer_text(&command, "semel claims resolve");
    for (size_t i = 0; i < COUNT(naming); i++) {
        buffer_format(&command, " %s ", naming[i].title);
        add_shell_word(&command, json_get_bytes(entry, naming[i].member));
    }
    printf("\nMake sure that the holder has stopped, and see whether its work was done. Then:\n"
           "  %s --outcome done --result JSON\n  %s --outcome not_done\n",
           command.data, command.data);
}

static void print_member(const char *prefix, const char *name, const json_t *value)
{
    auto_buffer label = {0};
    auto_buffer text = {0};
    buffer_text(&label, prefix);
    printable_text(&label, bytes_from(name));
    add_value(&text, value);
    printf("%-*s %s\n", LABEL_WIDTH, label.data, text.data);
}

static void print_event(json_t *event)
{
    auto_buffer line = {0};
    add_value(&line, json_object_get(event, "at"));
    buffer_text(&line, "  ");
    add_value(&line, json_object_get(event, "event"));
    const char *name;
    json_t *value;
    json_object_foreach(event, name, value) {
        if (!strcmp(name, "at") || !strcmp(name, "event") || json_is_null(value))
            continue;
        buffer_text(&line, "  ");
        printable_text(&line, bytes_from(name));
        buffer_text(&line, ": ");
        add_value(&line, value);
    }
    printf("  %s\n", line.data);
}

static void print_history(const json_t *history)
{
    if (json_array_size(history))
        puts("\nHistory:");
    for (size_t i = 0; i < json_array_size(history); i++)
        print_event(json_array_get(history, i));
}

void claims_view_entry(json_t *entry)
{
    const char *name;
    json_t *value;
    json_object_foreach(entry, name, value)
        if (strcmp(name, "resolution") != 0 && strcmp(name, "history") != 0)
            print_member("", name, value);
    json_object_foreach(json_object_get(entry, "resolution"), name, value)
        print_member("resolution.", name, value);
    print_history(json_object_get(entry, "history"));
    const json_t *state = json_object_get(entry, "state");
    if (json_text_is(state, "lapsed") || json_text_is(state, "outcome_unknown"))
        print_ways_out(entry);
    else if (json_has(entry, "reopened"))
        puts("\nIts work is still owed: have the message delivered again.");
    else if (!json_has(entry, "version"))
        puts(
            "\nThere is no claim with that method, actor and key. `semel claims list --actor ACTOR "
            "--key KEY` looks under every method.");
}

/* How `semel claims` prints. Users' text reaches the terminal only in its printable form. */
#pragma once

#include "base/json.h"

enum {
    CLAIMS_COLUMNS = 8
};

/* A list that is printed a page at a time, so that its length costs no memory. */
struct claims_page_view {
    bool as_json;
    size_t printed;
    size_t widths[CLAIMS_COLUMNS];
};

void claims_view_page(struct claims_page_view *view, const json_t *claims);

/* `cursor` is NULL after the last page. */
void claims_view_end(const struct claims_page_view *view, const char *cursor);

/* What inspect answered, and for a lapsed claim the commands that settle it. */
void claims_view_entry(json_t *entry);
void claims_view_json(const json_t *value);

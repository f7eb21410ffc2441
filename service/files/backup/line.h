/* A record's line of a backup, which anyone may have edited. */
#pragma once

#include "records/record.h"

/* Checks the line, all but its identities and dismissals. NULL if it is no sound record. */
struct record *line_read_record(json_t *line);

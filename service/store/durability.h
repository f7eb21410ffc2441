/* The server's settings under which a power cut can lose a commit. */
#pragma once

#include "store/db.h"

/* Logs a warning whenever those get worse. Returns NULL, or the reason not to serve, which the
 * caller frees. One thread at a time may call. */
char *durability_check(struct db *db);

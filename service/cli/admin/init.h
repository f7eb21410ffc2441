/* `semel init`: all that a server needs before its first start. */
#pragma once

#include <stdio.h>

#define INIT_NOTES                                                                       \
    "Without a database URL it makes a role and a database in this host's PostgreSQL.\n" \
    "It never replaces a keyring or settings, and is safe to run again."

int command_init(int count, char **arguments);
void init_describe(FILE *out);

/* Makes what is missing of `role` and of its database `semel`, in this host's PostgreSQL. Needs
 * root. Returns NULL or a message. The caller frees that and `url`. */
char *init_local_database(const char *role, char **url);

/* `semel import`: sends a file to POST /import, and says what became of its rows. */
#pragma once

#include "cli/client/transfer.h"

#define IMPORT_NOTES                                                                            \
    "FILE may be - for stdin. The same file can be imported again: it adds nothing twice. The " \
    "exit\nstatus is 3 if some rows were refused or are in conflict, while the others "         \
    "landed. At a terminal it asks what the file leaves open.\n" TRANSFER_NOTES                 \
    " A token needs\nthe scope `write`."

int command_import(int count, char **arguments);
void import_describe(FILE *out);

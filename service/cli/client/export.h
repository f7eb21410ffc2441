/* `semel export`: saves the answer of GET /export, whole or not at all. */
#pragma once

#include "cli/client/transfer.h"

#define EXPORT_NOTES                                                                          \
    "Nothing is written until the whole export has arrived, and --output is replaced in one " \
    "step.\n" TRANSFER_NOTES " A token needs\nthe scope `read`."

int command_export(int count, char **arguments);
void export_describe(FILE *out);

/* `semel mcp`: its flags, which end at `--`. */
#pragma once

#include <stdio.h>

int command_mcp(int count, char **arguments);
void mcp_describe(FILE *out);

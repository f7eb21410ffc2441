/* `semel claims`: finds, shows and settles claims, through the API. */
#pragma once

#include <stdio.h>

#define CLAIMS_NOTES                                                                       \
    "It calls SEMEL_URL with SEMEL_TOKEN, or else a running `semel dev`. To list claims, " \
    "a token\nneeds the scope `claims`."

int claims_list(int count, char **arguments);
int claims_show(int count, char **arguments);
int claims_resolve(int count, char **arguments);

void claims_describe_list(FILE *out);
void claims_describe_show(FILE *out);
void claims_describe_resolve(FILE *out);

/* Targets for what a request brings beside its JSON's syntax, and for what an operator writes. */
#pragma once

#include "base/buffer.h"

/* Lines: the verb, the target, and one value that stands in for each header. */
void fuzz_heads(struct bytes input);

/* JSON, which is tried as the arguments of every method. */
void fuzz_forms(struct bytes input);

/* A keyring file, which is also tried as a period and as a list of scopes. */
void fuzz_settings(struct bytes input);

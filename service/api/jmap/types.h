/* JMAP's types: one for each kind of record, and Idempotency. */
#pragma once

#include "call/method.h"

/* The /get, /set, /changes and /query of every kind. Ends with a nameless method. */
const struct method *jmap_record_methods(void);

/* The method that a name such as Intake/get stands for, and the capability that it needs. NULL if
 * there is none. */
const struct method *jmap_find_method(struct bytes name, const char **capability);

/* Its rows of the method table. */
#pragma once

#include "call/method.h"

/* Ends with a nameless method. */
extern const struct method backup_methods[];

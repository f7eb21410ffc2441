/* Whose turn a caller's work takes. */
#pragma once

#include "call/call.h"

/* `account` is NULL where there is none, or none is known yet. */
struct owner owner_of(const char *tenant_name, const struct digest *account);
struct owner call_owner(const struct call *call);

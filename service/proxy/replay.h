/* Answers a request from an entry, in a form that this caller can read. */
#pragma once

#include "claims/envelope.h"
#include "proxy/request.h"

/* For an attempt whose verdict is a replay. */
void replay_entry(struct proxy_request *request, const struct claim_call *claim);

/* For any other verdict that is no grant. */
void replay_refusal(struct proxy_request *request, const struct claim_call *claim);

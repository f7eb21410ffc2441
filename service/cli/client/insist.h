/* Repeats a call that is safe to repeat, for a command that a person waits for. */
#pragma once

#include "cli/client/remote.h"

/* Zero-initialised but for `tries`, which may stay 0 for as many as the deadline allows. */
struct insistence {
    int tries;
    bool may_have_applied; /* A call was sent, and Semel has not said what became of it. */
};

/* Leaves the last answer. Only a Semel that was never reached fails at once: that is most often a
 * wrong URL. */
void remote_insist(struct remote *remote, const struct remote_request *request,
                   struct insistence *insistence, struct remote_answer *answer);

/* Whether Semel refused the call with that code. */
bool remote_refused_with(const struct remote_answer *answer, const char *error_code);

#include "cli/client/insist.h"

#include "base/instant.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 2000,
};

void remote_insist(struct remote *remote, const struct remote_request *request,
                   struct insistence *insistence, struct remote_answer *answer)
{
    bool was_reached = false;
    int64_t backoff = FIRST_PAUSE_MS;
    for (int tries = 1;; tries++, backoff += backoff < LONGEST_PAUSE_MS ? backoff : 0) {
        remote_call(remote, request, answer);
        was_reached |= answer->was_sent;
        insistence->may_have_applied |=
            answer->was_sent && (answer->outcome != REMOTE_ANSWERED || answer->status >= 500);
        int64_t pause = answer->retry_after_ms > backoff ? answer->retry_after_ms : backoff;
        bool is_other_server = answer->is_foreign && answer->status < 500;
        if (!remote_may_retry(answer) || !was_reached || is_other_server ||
            tries == insistence->tries || monotonic_ms() + pause >= request->deadline_ms)
            return;
        sleep_us(pause * 1000);
    }
}

bool remote_refused_with(const struct remote_answer *answer, const char *error_code)
{
    return answer->error_code && !strcmp(answer->error_code, error_code);
}

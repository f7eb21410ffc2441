/* What the commands under `semel claims` share: their options, and their calls. Each function that
 * returns text returns NULL, or a message that the caller frees. */
#pragma once

#include "cli/client/insist.h"

struct claims_options {
    const char *state, *method, *actor, *key, *cursor;
    const char *version, *outcome, *result, *result_file, *reason, *from;
    const char *data_dir;
    int64_t limit, timeout_ms;
    bool all, yes, result_omitted, json;
};

struct claims_session {
    struct claims_options options;
    json_t *body;
    json_t *verdicts; /* Of --from. */
    struct remote *remote;
    struct remote_answer answer;
    struct insistence insistence;
};

enum {
    CLAIMS_RESULT_LIMIT = 256 << 20 /* The most that --max-result-bytes can be. */
};

void claims_session_free(struct claims_session *session);

/* Each of these calls is safe to repeat. Without a body it is a GET. */
char *claims_ask(struct claims_session *session, const char *target, const json_t *body);
char *claims_ask_for_page(struct claims_session *session, const char *cursor);

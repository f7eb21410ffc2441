#include "cli/client/claims_session.h"

#include "base/instant.h"

enum {
    ANSWER_LIMIT = CLAIMS_RESULT_LIMIT + (1 << 20)
};

void claims_session_free(struct claims_session *session)
{
    json_decref(session->body);
    json_decref(session->verdicts);
    remote_answer_free(&session->answer);
    remote_close(&session->remote);
}

char *claims_ask(struct claims_session *session, const char *target, const json_t *body)
{
    struct remote_answer *answer = &session->answer;
    const struct remote_request request = {
        target, body, monotonic_ms() + session->options.timeout_ms, ANSWER_LIMIT};
    remote_insist(session->remote, &request, &session->insistence, answer);
    if (answer->message)
        return memory_format("%s", answer->message);
    return json_is_object(answer->data)
               ? NULL
               : memory_format("the answer from %s is empty", remote_url(session->remote));
}

char *claims_ask_for_page(struct claims_session *session, const char *cursor)
{
    const struct claims_options *options = &session->options;
    auto_free char *limit = memory_format("%d", (int)options->limit);
    auto_buffer target = {0};
    buffer_text(&target, "/claims");
    remote_add_parameter(&target, "state", options->state);
    remote_add_parameter(&target, "actorId", options->actor);
    remote_add_parameter(&target, "method", options->method);
    remote_add_parameter(&target, "key", options->key);
    remote_add_parameter(&target, "limit", limit);
    remote_add_parameter(&target, "cursor", cursor);
    char *error = claims_ask(session, target.data, NULL);
    if (!error && !json_is_array(json_object_get(session->answer.data, "claims")))
        return memory_format("the answer from %s lists no claims", remote_url(session->remote));
    return error;
}

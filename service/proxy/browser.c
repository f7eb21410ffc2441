#include "proxy/browser.h"

#define ALLOW_ORIGIN "Access-Control-Allow-Origin"
#define EXPOSE "Access-Control-Expose-Headers"

/* By the Fetch standard, a page needs no preflight for a GET, HEAD or POST that has only these
 * headers and a form's or plain text's media type. So a key in such a body proves nothing. */
const char *browser_allowed_origin(const struct proxy_request *request)
{
    static const char unasked[] = "Accept,Accept-Language,Content-Language,Content-Type,Range";
    const struct lines *lines = &request->message.lines;
    const char *origin = lines_get(lines, "Origin");
    const char *key = request->plan->settings->proxy_key_header;
    bool was_asked = origin && ((lines_get(lines, key) && !header_has_item(unasked, key)) ||
                                !header_has_item("GET,HEAD,POST", request->http.verb) ||
                                lines_have_json_type(lines));
    return was_asked ? origin : NULL;
}

/* A request with cookies is sent only if the preflight allowed credentials too. */
void browser_allow(struct lines *lines, const char *origin)
{
    lines_add_text(lines, ALLOW_ORIGIN, origin);
    lines_add_text(lines, "Access-Control-Allow-Credentials", "true");
    lines_add_text(lines, EXPOSE, "Idempotent-Replayed, Retry-After");
    lines_add_text(lines, "Vary", "Origin");
}

void browser_fit_replay(const struct proxy_request *request, struct lines *lines, bool is_the_apis)
{
    const char *origin = browser_allowed_origin(request);
    const char *allowed = lines_get(lines, ALLOW_ORIGIN);
    if (!allowed && origin && !is_the_apis)
        browser_allow(lines, origin);
    if (!allowed || !lines_get(&request->message.lines, "Origin"))
        return;
    if (origin && strcmp(allowed, "*") != 0 && strcmp(allowed, origin) != 0) {
        lines_remove(lines, ALLOW_ORIGIN);
        lines_add_text(lines, ALLOW_ORIGIN, origin);
    }
    lines_add_text(lines, EXPOSE, "Idempotent-Replayed");
}

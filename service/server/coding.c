#include "server/coding.h"

#include <strings.h>
#include <sys/param.h>

static bool is_declared(const struct request *request)
{
    const char *list = request->exchange.headers[HEADER_CONTENT_ENCODING];
    while (list && *(list += strspn(list, ", \t"))) {
        size_t size = strcspn(list, ", \t");
        if (size != strlen("identity") || strncasecmp(list, "identity", size) != 0)
            return true;
        list += size;
    }
    return false;
}

static struct bytes opening_of(const struct request *request)
{
    return (struct bytes){request->opening, MIN(request->received, sizeof request->opening)};
}

static bool is_plain_text(struct bytes text)
{
    for (size_t i = bytes_starts_with(text, "\xef\xbb\xbf") ? 3 : 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < ' ' || byte > '~') && byte != '\t' && byte != '\r' && byte != '\n')
            return false;
    }
    return true;
}

bool coding_is_evident(const struct request *request)
{
    return is_declared(request) && bytes_starts_with(opening_of(request), "\x1f\x8b");
}

bool coding_explains_failure(const struct request *request)
{
    if (!request->received || !request->route || !is_declared(request))
        return false;
    if (request->route->body != BODY_FILE && request->route->body != BODY_STREAM)
        return request->exchange.body_is_malformed;
    return request->exchange.reply.status == problem_validation_failed.status &&
           !is_plain_text(opening_of(request));
}

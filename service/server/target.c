#include "server/target.h"

#include <ctype.h>
#include <strings.h>

/* RFC 9112, 3.2.2: the authority of an absolute target takes the place of the Host header. */
static void strip_origin(struct request *request)
{
    char *target = request->target;
    if (strncasecmp(target, "http://", 7) != 0 && strncasecmp(target, "https://", 8) != 0)
        return;
    const char *authority = strchr(target, '/') + 2;
    size_t size = strcspn(authority, "/?");
    if (!size || *authority == ':' || memchr(authority, '@', size))
        request_refuse(request, &problem_bad_request,
                       "An absolute target needs a host, and may not name a user.");
    request_set_header(request, HEADER_HOST, memory_text(authority, size));
    memmove(target, authority + size, strlen(authority + size) + 1);
}

/* RFC 9110, 4.2.3: an escaped letter, digit or "-._~" is that character. Every other escape stays
 * until the path has been split. */
static void decode_unreserved(char *target)
{
    char *out = target + strcspn(target, "%?");
    const char *in = out;
    while (*in && *in != '?') {
        if (*in != '%') {
            *out++ = *in++;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            break;
        int meant = (int)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        bool unreserved = isalnum(meant) || (meant && strchr("-._~", meant));
        *out++ = (char)(unreserved ? meant : '%');
        in += unreserved ? 3 : 1;
    }
    memmove(out, in, strlen(in) + 1);
}

void target_normalize(struct request *request)
{
    if (*request->target != '/')
        strip_origin(request);
    decode_unreserved(request->target);
}

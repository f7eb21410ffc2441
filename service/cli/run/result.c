#include "cli/run/result.h"

#include "base/encoding.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static bool is_text(struct bytes bytes)
{
    return !memchr(bytes.data, 0, bytes.size) && text_is_utf8(bytes);
}

/* Without the rest of a character that the cut has split. */
static struct bytes from_whole_character(struct bytes bytes)
{
    for (int i = 0; i < 3 && bytes.size && (*bytes.data & 0xc0) == 0x80; i++)
        bytes = (struct bytes){bytes.data + 1, bytes.size - 1};
    return bytes;
}

static json_t *stream_of(const struct tail *tail, size_t limit)
{
    size_t size = MIN(tail->bytes.size, limit);
    if (!size)
        return NULL;
    struct bytes end = {tail->bytes.data + tail->bytes.size - size, size};
    if (size < tail->total && is_text(from_whole_character(end)))
        end = from_whole_character(end);
    json_t *stream = json_object();
    if (is_text(end)) {
        json_object_set_new(stream, "text", json_from_bytes(end));
    } else {
        auto_buffer encoded = {0};
        base64url_encode(&encoded, end);
        json_object_set_new(stream, "base64url", json_from_bytes(buffer_bytes(&encoded)));
    }
    if (end.size < tail->total)
        json_object_set_new(stream, "omittedBytes",
                            json_integer((json_int_t)(tail->total - end.size)));
    return stream;
}

json_t *result_make(int exit_code, const struct tail *out, const struct tail *err, size_t limit)
{
    return json_pack("{si so* so*}", "exitCode", exit_code, "stdout", stream_of(out, limit),
                     "stderr", stream_of(err, limit));
}

static int replay_stream(const json_t *result, const char *name, int descriptor)
{
    const json_t *stream = json_object_get(result, name);
    int64_t omitted = json_get_integer(stream, "omittedBytes", 0);
    if (omitted)
        fprintf(stderr, "semel run: the first %" PRId64 " bytes of %s were not stored\n", omitted,
                name);
    auto_buffer decoded = {0};
    struct bytes encoded = json_get_bytes(stream, "base64url");
    bool is_binary = encoded.size && base64url_decode(&decoded, encoded);
    return stream_write(descriptor,
                        is_binary ? buffer_bytes(&decoded) : json_get_bytes(stream, "text"));
}

int result_replay(const json_t *result, int *status)
{
    int64_t exit_code = json_get_integer(result, "exitCode", -1);
    if (exit_code < 0 || exit_code > UINT8_MAX) {
        fputs("semel run: this job is recorded as done, with no output or exit status\n", stderr);
        *status = EXIT_SUCCESS;
        return 0;
    }
    *status = (int)exit_code;
    int error = replay_stream(result, "stdout", STDOUT_FILENO);
    return error ? error : replay_stream(result, "stderr", STDERR_FILENO);
}

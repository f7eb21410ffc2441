#include "proxy/coding.h"

#include <brotli/decode.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    BLOCK = 64 << 10,
    MOST_CODINGS = 4,
    GZIP_WINDOW = 16 + MAX_WBITS,
};

/* Joins the lines of that name. */
static char *list_of(const struct lines *lines, const char *name)
{
    struct buffer list = {0};
    for (struct line line = {0}; lines_next(lines, &line);)
        if (line_is(&line, name))
            buffer_format(&list, "%s,", line.value);
    return list.data;
}

static bool is_offered(const char *offers, struct bytes coding)
{
    auto_free char *wanted = memory_text(coding.data, coding.size);
    bool by_any = false;
    for (struct bytes item; header_next_item(&offers, &item);) {
        auto_free char *offer = memory_text(item.data, item.size);
        const struct bytes name = {offer, strcspn(offer, "; \t")};
        const char *weight = strcasestr(offer + name.size, "q=");
        bool is_taken = !weight || strpbrk(weight, "123456789");
        if (header_is(name, wanted))
            return is_taken;
        by_any |= is_taken && header_is(name, "*");
    }
    return by_any;
}

bool coding_is_accepted(const struct lines *request, const struct answer *answer)
{
    auto_free char *codings = list_of(&answer->lines, "Content-Encoding");
    auto_free char *offers = codings ? list_of(request, "Accept-Encoding") : NULL;
    const char *rest = codings;
    for (struct bytes coding; header_next_item(&rest, &coding);)
        if (!header_is(coding, "identity") && !is_offered(offers, coding))
            return false;
    return true;
}

/* A gzip body may be several members, one after another. */
static bool inflate_all(struct bytes in, int window, size_t limit, struct buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)in.data, .avail_in = (uInt)in.size};
    memory_require(inflateInit2(&stream, window) == Z_OK);
    int state = Z_OK;
    while (state == Z_OK && out->size <= limit) {
        stream.next_out = (Bytef *)buffer_extend(out, BLOCK);
        stream.avail_out = BLOCK;
        state = inflate(&stream, Z_NO_FLUSH);
        buffer_truncate(out, out->size - stream.avail_out);
        if (state == Z_STREAM_END && stream.avail_in && window == GZIP_WINDOW)
            state = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return state == Z_STREAM_END;
}

static bool decode_brotli(struct bytes in, size_t limit, struct buffer *out)
{
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    memory_require(decoder);
    const uint8_t *next = (const uint8_t *)in.data;
    BrotliDecoderResult state = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    while (state == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && out->size <= limit) {
        size_t room = BLOCK;
        uint8_t *to = (uint8_t *)buffer_extend(out, room);
        state = BrotliDecoderDecompressStream(decoder, &in.size, &next, &room, &to, NULL);
        buffer_truncate(out, out->size - room);
    }
    BrotliDecoderDestroyInstance(decoder);
    return state == BROTLI_DECODER_RESULT_SUCCESS;
}

static bool decode_zstd(struct bytes in, size_t limit, struct buffer *out)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    memory_require(decoder);
    ZSTD_inBuffer from = {in.data, in.size, 0};
    size_t left;
    for (bool goes_on = true; goes_on;) {
        ZSTD_outBuffer to = {buffer_extend(out, BLOCK), BLOCK, 0};
        left = ZSTD_decompressStream(decoder, &to, &from);
        buffer_truncate(out, out->size - (BLOCK - to.pos));
        goes_on = !ZSTD_isError(left) && out->size <= limit &&
                  (from.pos < from.size || (left && to.pos == BLOCK));
    }
    ZSTD_freeDCtx(decoder);
    return !left && from.pos == from.size;
}

static bool decode(struct bytes coding, struct bytes in, size_t limit, struct buffer *out)
{
    if (header_is(coding, "gzip") || header_is(coding, "x-gzip"))
        return inflate_all(in, GZIP_WINDOW, limit, out);
    /* RFC 9110, 8.4.1.2: some servers leave out zlib's wrapper, which begins with its method. */
    if (header_is(coding, "deflate"))
        return inflate_all(in, in.size && (*in.data & 0xf) == Z_DEFLATED ? MAX_WBITS : -MAX_WBITS,
                           limit, out);
    if (header_is(coding, "br"))
        return decode_brotli(in, limit, out);
    return header_is(coding, "zstd") && decode_zstd(in, limit, out);
}

/* RFC 9110, 8.8.1: a strong tag stands for the very bytes. */
static void drop_descriptions(struct lines *lines)
{
    const char *tag = lines_get(lines, "ETag");
    auto_free char *weak = tag && *tag == '"' ? memory_format("W/%s", tag) : NULL;
    lines_remove(lines, "Content-Encoding,Content-Digest,Repr-Digest,Digest,Content-MD5");
    if (!weak)
        return;
    lines_remove(lines, "ETag");
    lines_add_text(lines, "ETag", weak);
}

bool coding_remove(struct answer *answer, size_t limit)
{
    auto_free char *list = list_of(&answer->lines, "Content-Encoding");
    struct bytes codings[MOST_CODINGS];
    size_t count = 0;
    const char *rest = list;
    for (struct bytes coding; header_next_item(&rest, &coding);) {
        if (count == MOST_CODINGS)
            return false;
        if (!header_is(coding, "identity"))
            codings[count++] = coding;
    }
    struct buffer body = {0};
    buffer_add(&body, buffer_bytes(&answer->body));
    while (count) {
        auto_buffer coded = body;
        body = (struct buffer){0};
        if (!decode(codings[--count], buffer_bytes(&coded), limit, &body) || body.size > limit) {
            buffer_free(&body);
            return false;
        }
    }
    buffer_free(&answer->body);
    answer->body = body;
    drop_descriptions(&answer->lines);
    return true;
}

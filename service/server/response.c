#include "server/response.h"

#include "server/connection.h"

#include <microhttpd.h>

void response_open(struct http_request *request, struct bytes body)
{
    request->response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT);
    memory_require(request->response != NULL);
}

static ssize_t read_block(void *context, uint64_t position, char *out, size_t room)
{
    struct http_request *request = context;
    request->connection->sent = position;
    if (request->connection->is_stream)
        connection_await_client(request->connection);
    ssize_t size = request->read(request, position, out, room);
    if (size == READ_END)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (size == READ_BROKEN) {
        http_cut(request);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (size == READ_LATER)
        http_suspend(request);
    return size;
}

void response_open_source(struct http_request *request, struct response_source source)
{
    uint64_t size = source.length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)source.length;
    request->read = source.read;
    request->connection->is_stream = source.is_stream;
    request->response =
        MHD_create_response_from_callback(size, source.block, read_block, request, NULL);
    memory_require(request->response != NULL);
    /* Before 1.0, libmicrohttpd would send a last chunk even where there may be no body. */
    if (source.is_unsent && source.length < 0)
        MHD_set_response_options(request->response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
}

/* libmicrohttpd refuses an empty value, and before 1.0 a tab. */
void response_header(struct http_request *request, const char *name, const char *value)
{
    if (MHD_add_response_header(request->response, name, *value ? value : " "))
        return;
    auto_free char *spaced = memory_text(value, strlen(value));
    for (char *tab = spaced; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    MHD_add_response_header(request->response, name, spaced);
}

void response_send(struct http_request *request, int status)
{
    if (request->is_last || request->loop->drain_until)
        response_header(request, "Connection", "close");
    request->is_answered = true;
    connection_await_client(request->connection);
    if (!MHD_queue_response(request->connection->mhd, (unsigned)status, request->response))
        http_cut(request);
    MHD_destroy_response(request->response);
    request->response = NULL;
}

const char *response_phrase(int status)
{
    return MHD_get_reason_phrase_for((unsigned)status);
}

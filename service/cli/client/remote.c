#include "cli/client/remote.h"

#include "base/instant.h"
#include "cli/client/endpoint.h"
#include "cli/client/printable.h"

#include <curl/curl.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

enum {
    CONNECT_TIMEOUT_S = 30
};

struct remote {
    struct endpoint endpoint;
    CURLM *connections;
};

struct transfer {
    const struct remote_request *request;
    CURL *handle;
    struct curl_slist *headers;
    struct buffer sent;
    struct buffer received;
    size_t limit;
    bool was_sent;
    bool is_too_large;
    bool is_chunked;
    int write_error; /* The errno of the download. */
    char error[CURL_ERROR_SIZE];
};

char *remote_open(const char *data_dir, struct remote **out)
{
    struct endpoint endpoint;
    char *error = endpoint_find(data_dir, &endpoint);
    if (error)
        return error;
    memory_require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    *out = memory_new(sizeof **out);
    **out = (struct remote){endpoint, curl_multi_init()};
    memory_require((*out)->connections);
    return NULL;
}

void remote_close(struct remote **remote)
{
    if (!*remote)
        return;
    curl_multi_cleanup((*remote)->connections);
    endpoint_free(&(*remote)->endpoint);
    free(*remote);
    *remote = NULL;
}

const char *remote_url(const struct remote *remote)
{
    return remote->endpoint.url;
}

void remote_add_parameter(struct buffer *target, const char *name, const char *value)
{
    if (!value)
        return;
    char *escaped = curl_easy_escape(NULL, value, 0);
    memory_require(escaped);
    buffer_format(target, "%c%s=%s", strchr(target->data, '?') ? '&' : '?', name, escaped);
    curl_free(escaped);
}

static bool is_download(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    return transfer->request->download && status == 200;
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct transfer *transfer = context;
    if (is_download(transfer)) {
        size_t written = fwrite(data, 1, size, transfer->request->download);
        transfer->write_error = written < size ? errno : 0;
        return written;
    }
    transfer->is_too_large = size > transfer->limit - transfer->received.size;
    if (transfer->is_too_large)
        return 0;
    buffer_add(&transfer->received, (struct bytes){data, size});
    return size;
}

static size_t receive_header(char *data, size_t one, size_t size, void *context)
{
    static const char name[] = "Transfer-Encoding:";
    (void)one;
    struct transfer *transfer = context;
    auto_free char *line = memory_text(data, size);
    transfer->is_chunked |= !strncasecmp(line, name, strlen(name)) && strcasestr(line, "chunked");
    return size;
}

/* libcurl sends a request again if a kept connection closes unanswered. That is for the caller to
 * decide. No error code tells whether anything was sent, but this callback does. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature.
static int before_sending(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    struct transfer *transfer = context;
    if (transfer->was_sent)
        return CURL_PREREQFUNC_ABORT;
    transfer->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static void add_header(struct transfer *transfer, const char *line)
{
    transfer->headers = curl_slist_append(transfer->headers, line);
    memory_require(transfer->headers);
}

static void add_named_header(struct transfer *transfer, const char *name, const char *value)
{
    auto_free char *line = memory_format("%s: %s", name, value);
    add_header(transfer, line);
}

static void set_body(struct transfer *transfer, const char *media, struct bytes body)
{
    add_named_header(transfer, "Content-Type", media);
    curl_easy_setopt(transfer->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(transfer->handle, CURLOPT_POSTFIELDS, body.data);
}

static void transfer_prepare(struct transfer *transfer, const struct endpoint *endpoint,
                             const struct remote_request *request)
{
    CURL *handle = transfer->handle = curl_easy_init();
    memory_require(handle);
    transfer->request = request;
    transfer->limit = request->answer_limit ? request->answer_limit : REMOTE_ANSWER_LIMIT;
    auto_free char *url = memory_format("%s%s", endpoint->url, request->target);
    auto_free char *authorization = memory_format("Authorization: Bearer %s", endpoint->token);
    add_header(transfer, authorization);
    add_header(transfer, "Expect:");
    if (request->actor)
        add_named_header(transfer, "Semel-Actor", request->actor);
    if (request->body) {
        json_write(&transfer->sent, request->body);
        set_body(transfer, "application/json", buffer_bytes(&transfer->sent));
    } else if (request->upload.data) {
        set_body(transfer, request->media, request->upload);
    }
    if (request->download &&
        (fseek(request->download, 0, SEEK_SET) || ftruncate(fileno(request->download), 0)))
        transfer->write_error = errno;
    const char *certificates = getenv("SSL_CERT_FILE");
    if (certificates && *certificates)
        curl_easy_setopt(handle, CURLOPT_CAINFO, certificates);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "semel/" SEMEL_VERSION);
    /* A proxy that is set for a job's own downloads must not see the token. */
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    /* Giving up on a call then closes its connection, so the next does not queue on a dead one. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Or else giving up waits for a name lookup that hangs. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
}

static void transfer_free(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    buffer_free(&transfer->sent);
    buffer_free(&transfer->received);
}

static int64_t bytes_of(const struct transfer *transfer, CURLINFO figure)
{
    curl_off_t bytes = 0;
    curl_easy_getinfo(transfer->handle, figure, &bytes);
    return bytes;
}

static void report_progress(const struct transfer *transfer)
{
    const struct remote_progress progress = {
        bytes_of(transfer, CURLINFO_SIZE_UPLOAD_T), (int64_t)transfer->request->upload.size,
        bytes_of(transfer, CURLINFO_SIZE_DOWNLOAD_T),
        bytes_of(transfer, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T)};
    transfer->request->on_progress(&progress, transfer->request->context);
}

/* CURLE_AGAIN stands for a call that the caller abandoned. */
static CURLcode drive(CURLM *connections, const struct transfer *transfer)
{
    const struct remote_request *request = transfer->request;
    if (transfer->write_error)
        return CURLE_WRITE_ERROR;
    if (request->on_progress)
        report_progress(transfer);
    if (monotonic_ms() >= request->deadline_ms)
        return CURLE_OPERATION_TIMEDOUT;
    for (;;) {
        int count;
        if (curl_multi_perform(connections, &count) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *done = curl_multi_info_read(connections, &count);
        if (done)
            return done->data.result;
        if (request->on_progress)
            report_progress(transfer);
        if (request->abandons && request->abandons(request->context))
            return CURLE_AGAIN;
        int64_t left = request->deadline_ms - monotonic_ms();
        if (left <= 0)
            return CURLE_OPERATION_TIMEDOUT;
        int64_t pause = request->abandons ? REMOTE_ABANDON_POLL_MS : SECOND_MS;
        curl_multi_poll(connections, NULL, 0, (int)(left < pause ? left : pause), NULL);
    }
}

static char *describe_refusal(const struct remote_answer *answer)
{
    const char *error = json_get_text(answer->body, "error");
    const json_t *issues = json_object_get(json_object_get(answer->body, "details"), "issues");
    auto_buffer text = {0};
    buffer_format(&text, "Semel answered %ld %s: %s", answer->status, answer->error_code,
                  error ? error : "");
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const char *path = json_get_text(json_array_get(issues, i), "path");
        const char *message = json_get_text(json_array_get(issues, i), "message");
        if (path && message)
            buffer_format(&text, " (%s: %s)", path, message);
    }
    struct buffer safe = {0};
    printable_text(&safe, buffer_bytes(&text));
    return safe.data;
}

static void reject_as_foreign(const char *url, struct remote_answer *answer)
{
    answer->is_foreign = true;
    answer->message =
        memory_format("the answer from %s (HTTP %ld) is not Semel's", url, answer->status);
}

/* A look that finds nothing is answered with null. */
static bool is_success(const json_t *body)
{
    const json_t *data = json_object_get(body, "data");
    return json_is_object(data) ||
           (json_is_null(data) && json_is_null(json_object_get(body, "error")));
}

/* Only Semel's envelope counts. libcurl reports success for an answer that is cut off within its
 * headers, and a gateway's page says nothing of what Semel did. */
static void read_answer(const struct transfer *transfer, const char *url,
                        struct remote_answer *answer)
{
    static const struct json_slices slices = {2, {"result", "checkpoint"}, 2};
    struct json_fault fault;
    json_auto_t *body = transfer->received.size
                            ? json_read(buffer_bytes(&transfer->received), &slices, &fault)
                            : NULL;
    bool succeeded = answer->status / 100 == 2;
    const char *code = json_get_text(json_object_get(body, "meta"), "errorCode");
    if (succeeded ? transfer->request->download || !is_success(body) : !code) {
        reject_as_foreign(url, answer);
        return;
    }
    answer->outcome = REMOTE_ANSWERED;
    answer->body = json_incref(body);
    answer->data = json_object_get(body, "data");
    if (!succeeded) {
        answer->error_code = code;
        answer->message = describe_refusal(answer);
    }
}

/* libcurl has compared the body with its length, or seen its last chunk. A body that ends only with
 * its connection might end anywhere, and an empty one is what cut-off headers leave. */
static void check_download(const struct transfer *transfer, const char *url,
                           struct remote_answer *answer)
{
    const char *media = transfer->request->media;
    const char *type = NULL;
    curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_TYPE, &type);
    if (!type || strncasecmp(type, media, strlen(media)) != 0)
        reject_as_foreign(url, answer);
    else if (!bytes_of(transfer, CURLINFO_SIZE_DOWNLOAD_T) ||
             (bytes_of(transfer, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) < 0 && !transfer->is_chunked))
        answer->message = memory_format("the answer from %s may be cut off", url);
    else
        answer->outcome = REMOTE_ANSWERED;
}

static void read_failure(const struct transfer *transfer, CURLcode code, const char *url,
                         struct remote_answer *answer)
{
    auto_buffer reason = {0};
    if (transfer->write_error) {
        answer->outcome = REMOTE_TOO_LARGE;
        answer->message =
            memory_format("cannot write a temporary file: %s", strerror(transfer->write_error));
        return;
    }
    if (transfer->is_too_large) {
        answer->outcome = REMOTE_TOO_LARGE;
        buffer_format(&reason, "it is larger than %zu bytes", transfer->limit);
    } else if (code == CURLE_AGAIN) {
        answer->outcome = REMOTE_ABANDONED;
        buffer_text(&reason, "the call was given up");
    } else if (code == CURLE_ABORTED_BY_CALLBACK) {
        buffer_text(&reason, "the connection closed");
    } else {
        printable_text(&reason,
                       bytes_from(*transfer->error ? transfer->error : curl_easy_strerror(code)));
    }
    answer->message = memory_format("no answer from %s: %s", url, reason.data);
}

/* A `semel dev` may have stopped since the last call, and left its port to another program, or
 * have come back on another port. */
static char *follow_dev(struct endpoint *endpoint)
{
    struct endpoint present;
    char *error = endpoint->dev_folder ? endpoint_find(endpoint->dev_folder, &present) : NULL;
    if (endpoint->dev_folder && !error) {
        endpoint_free(endpoint);
        *endpoint = present;
    }
    return error;
}

enum remote_outcome remote_call(struct remote *remote, const struct remote_request *request,
                                struct remote_answer *answer)
{
    remote_answer_free(answer);
    answer->outcome = REMOTE_NO_ANSWER;
    if ((answer->message = follow_dev(&remote->endpoint)))
        return answer->outcome;
    CLEANUP(transfer_free) struct transfer transfer = {0};
    transfer_prepare(&transfer, &remote->endpoint, request);
    memory_require(curl_multi_add_handle(remote->connections, transfer.handle) == CURLM_OK);
    CURLcode code = drive(remote->connections, &transfer);
    curl_multi_remove_handle(remote->connections, transfer.handle);
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_getinfo(transfer.handle, CURLINFO_RETRY_AFTER, &seconds);
    answer->retry_after_ms = seconds > 0 && seconds < DAY_MS / SECOND_MS ? seconds * SECOND_MS : 0;
    answer->was_sent = transfer.was_sent;
    if (code == CURLE_OK && is_download(&transfer) && fflush(request->download) != 0)
        transfer.write_error = errno;
    if (code != CURLE_OK || transfer.write_error)
        read_failure(&transfer, code, remote->endpoint.url, answer);
    else if (is_download(&transfer))
        check_download(&transfer, remote->endpoint.url, answer);
    else
        read_answer(&transfer, remote->endpoint.url, answer);
    return answer->outcome;
}

void remote_answer_free(struct remote_answer *answer)
{
    json_decref(answer->body);
    free(answer->message);
    *answer = (struct remote_answer){0};
}

bool remote_may_retry(const struct remote_answer *answer)
{
    return answer->outcome == REMOTE_NO_ANSWER ||
           (answer->outcome == REMOTE_ANSWERED &&
            (answer->status == 408 || answer->status == 429 || answer->status == 503));
}

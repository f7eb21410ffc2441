#include "proxy/upstream.h"

#include "base/instant.h"

#include <arpa/inet.h>
#include <sys/param.h>

#define LONGEST_IDLE_S 118L /* libcurl's default. */

/* libcurl would keep a name's address for a minute, and a busy connection to it for ever. */
#define ADDRESS_KEPT_S 2L
#define CONNECTION_KEPT_S 2L

enum {
    IDLE_CONNECTIONS = 256
};

bool message_is_safe(const struct message *message)
{
    return !strcmp(message->verb, "GET") || !strcmp(message->verb, "HEAD") ||
           !strcmp(message->verb, "OPTIONS");
}

bool message_has_body(const struct message *message)
{
    return message->length > 0 || message->length == UNKNOWN_LENGTH;
}

/* The owner is told later, since libcurl may not be called from its own callbacks. */
static void note_change(struct transfer *transfer)
{
    if (!transfer->has_changed)
        TAILQ_INSERT_TAIL(&transfer->upstream->changed, transfer, change_link);
    transfer->has_changed = true;
}

static void end(struct transfer *transfer, enum ending ending)
{
    curl_multi_remove_handle(transfer->upstream->multi, transfer->easy);
    /* A handle remembers pauses and repeats, so only one with a plain past is used again. */
    struct list *spare = &transfer->upstream->spare_handles;
    if (ending == ENDING_COMPLETE && transfer->sends == 1 && !transfer->has_streamed &&
        !transfer->wants_new_connection && spare->count < IDLE_CONNECTIONS)
        list_add(spare, transfer->easy);
    else
        curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    transfer->easy = NULL;
    transfer->is_full = false;
    /* An upstream may answer in full, and then not take the rest of the request. */
    if (transfer->has_head && transfer->length == transfer->received)
        ending = ENDING_COMPLETE;
    /* libcurl's error codes do not tell whether anything was sent. */
    transfer->ending = transfer->sends ? ending : ENDING_NEVER_SENT;
    note_change(transfer);
}

/* If a reused connection closes before any answer, libcurl would send the request again. */
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcurl's.
static int before_sending(void *context, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote, (void)local, (void)remote_port;
    struct transfer *transfer = context;
    /* From 8.22 on, libcurl does not check a connection that was used within the last second. */
    transfer->met_closed_connection = sockets_is_closed(&transfer->upstream->sockets, local_port);
    if (transfer->met_closed_connection)
        return CURL_PREREQFUNC_ABORT;
    bool may_repeat = message_is_safe(transfer->message) && !message_has_body(transfer->message);
    return transfer->sends++ && !may_repeat ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static size_t give_body(char *out, size_t one, size_t room, void *context)
{
    struct transfer *transfer = context;
    struct buffer *body = &transfer->message->body;
    size_t size = MIN(one * room, body->size - transfer->sent);
    transfer->heard_at = monotonic_ms();
    transfer->is_starved = !size && !transfer->message->is_whole;
    if (!size)
        return transfer->is_starved ? CURL_READFUNC_PAUSE : 0;
    memcpy(out, body->data + transfer->sent, size);
    transfer->sent += size;
    if (transfer->sent == body->size) {
        buffer_truncate(body, transfer->sent = 0);
        note_change(transfer);
    }
    return size;
}

static bool end_head(struct transfer *transfer)
{
    struct answer *answer = &transfer->answer;
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        lines_free(&answer->lines);
        return status != 101;
    }
    const char *length = lines_get(&answer->lines, "Content-Length");
    bool has_length = length && !lines_get(&answer->lines, "Transfer-Encoding");
    transfer->length = has_length ? MAX(strtoll(length, NULL, 10), UNKNOWN_LENGTH) : UNKNOWN_LENGTH;
    answer->status = (int)status;
    lines_keep_end_to_end(&answer->lines);
    transfer->has_head = true;
    note_change(transfer);
    return true;
}

/* libcurl also hands over status lines, interim heads, folded lines and trailers. */
static bool take_line(struct transfer *transfer, struct bytes line)
{
    struct lines *lines = &transfer->answer.lines;
    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    if (transfer->has_head || bytes_starts_with(line, "HTTP/"))
        return true;
    if (!line.size)
        return end_head(transfer);
    const char *colon = memchr(line.data, ':', line.size);
    /* A line that is no header is left out: the work is done, and its answer is worth more. */
    if (*line.data == ' ' || *line.data == '\t')
        lines_continue(lines, line);
    else if (colon)
        lines_add(lines, (struct bytes){line.data, (size_t)(colon - line.data)},
                  (struct bytes){colon + 1, (size_t)(line.data + line.size - colon - 1)});
    return lines_are_within_limits(lines);
}

static size_t take_head(char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    transfer->heard_at = monotonic_ms();
    return take_line(transfer, (struct bytes){data, one * size}) ? size : 0;
}

static size_t take_body(char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    transfer->heard_at = monotonic_ms();
    transfer->is_full = transfer->answer.body.size >= transfer->window;
    note_change(transfer);
    transfer->has_streamed |= transfer->is_full;
    if (transfer->is_full)
        return CURL_WRITEFUNC_PAUSE;
    buffer_add(&transfer->answer.body, (struct bytes){data, one * size});
    transfer->received += (int64_t)size;
    return size;
}

static void add_header(struct transfer *transfer, const char *text)
{
    transfer->headers = curl_slist_append(transfer->headers, text);
    memory_require(transfer->headers);
}

/* For libcurl, "Name:" holds back a header of its own, and "Name;" is an empty one. */
static void set_headers(struct transfer *transfer)
{
    const struct message *message = transfer->message;
    auto_buffer text = {0};
    for (struct line line = {0}; lines_next(&message->lines, &line);) {
        buffer_truncate(&text, 0);
        buffer_text(&text, line.name);
        buffer_text(&text, *line.value ? ": " : ";");
        buffer_text(&text, line.value);
        add_header(transfer, text.data);
    }
    add_header(transfer, "Accept:");
    add_header(transfer, "Content-Type:");
    add_header(transfer, "Expect:");
    if (message->length == UNKNOWN_LENGTH)
        add_header(transfer, "Transfer-Encoding: chunked");
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_body(struct transfer *transfer)
{
    const struct message *message = transfer->message;
    CURL *easy = transfer->easy;
    /* These two undo the handle's last request. */
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    if (!strcmp(message->verb, "HEAD"))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    if (message->length == NO_BODY || !strcmp(message->verb, "HEAD"))
        return;
    curl_easy_setopt(easy, CURLOPT_POST, 1L);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->length);
    /* A small body leaves in one packet with its head. */
    if (message->is_whole && message->length >= 0 && message->length < WINDOW_BYTES)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, message->length ? message->body.data : "");
    else
        transfer->has_streamed = true;
}

/* With what is the same for every request. */
static CURL *take_handle(struct upstream *upstream)
{
    if (upstream->spare_handles.count)
        return upstream->spare_handles.items[--upstream->spare_handles.count];
    CURL *easy = curl_easy_init();
    memory_require(easy);
    /* The target is never joined to the origin, so nothing in it can name another server. */
    curl_easy_setopt(easy, CURLOPT_CURLU, upstream->origin);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (upstream->certificates && *upstream->certificates)
        curl_easy_setopt(easy, CURLOPT_CAINFO, upstream->certificates);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, ADDRESS_KEPT_S);
    if (upstream->has_name)
        curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, CONNECTION_KEPT_S);
    /* A paused HTTP/2 stream would be buffered. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_head);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    sockets_follow(&upstream->sockets, easy);
    return easy;
}

void transfer_start(struct transfer *transfer, struct upstream *upstream, struct message *message,
                    void (*on_change)(struct transfer *transfer))
{
    CURL *easy = take_handle(upstream);
    *transfer = (struct transfer){.window = WINDOW_BYTES,
                                  .upstream = upstream,
                                  .on_change = on_change,
                                  .message = message,
                                  .easy = easy,
                                  .heard_at = monotonic_ms()};
    curl_easy_setopt(easy, CURLOPT_REQUEST_TARGET, message->target);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, message->verb);
    /* Servers close idle connections after as little as 2 s. A request that meets such a close has
     * an unknown outcome. */
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, message_is_safe(message) ? LONGEST_IDLE_S : 1L);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    set_headers(transfer);
    set_body(transfer);
    memory_require(curl_multi_add_handle(upstream->multi, easy) == CURLM_OK);
}

void transfer_go_on(struct transfer *transfer)
{
    if (!transfer->easy)
        return;
    bool can_send = transfer->message->body.size || transfer->message->is_whole;
    bool can_take = transfer->answer.body.size < transfer->window;
    if (!(transfer->is_starved && can_send) && !(transfer->is_full && can_take))
        return;
    transfer->is_starved = transfer->is_full = false;
    transfer->heard_at = monotonic_ms();
    if (curl_easy_pause(transfer->easy, CURLPAUSE_CONT) != CURLE_OK)
        end(transfer, ENDING_BROKEN);
}

size_t transfer_take(struct transfer *transfer, char *out, size_t size)
{
    struct buffer *body = &transfer->answer.body;
    size = MIN(size, body->size - transfer->taken);
    if (!size)
        return 0;
    memcpy(out, body->data + transfer->taken, size);
    transfer->taken += size;
    if (transfer->taken == body->size) {
        buffer_truncate(body, transfer->taken = 0);
        transfer_go_on(transfer);
    }
    return size;
}

/* libcurl's own timers would also count the time in which it is the caller who is slow. */
void transfer_check(struct transfer *transfer, int64_t now)
{
    if (transfer->easy && !transfer->is_full && !transfer->is_starved &&
        now - transfer->heard_at > transfer->upstream->timeout_ms)
        end(transfer, ENDING_SILENT);
}

void transfer_stop(struct transfer *transfer, enum ending ending)
{
    if (transfer->easy)
        end(transfer, ending);
}

void transfer_free(struct transfer *transfer)
{
    transfer_stop(transfer, ENDING_BROKEN);
    if (transfer->has_changed)
        TAILQ_REMOVE(&transfer->upstream->changed, transfer, change_link);
    answer_free(&transfer->answer);
}

static int set_timer(CURLM *multi, long delay_ms, void *context)
{
    (void)multi;
    ((struct upstream *)context)->due = delay_ms < 0 ? INT64_MAX : monotonic_ms() + delay_ms;
    return 0;
}

static bool has_name(CURLU *origin)
{
    char *host = NULL;
    memory_require(curl_url_get(origin, CURLUPART_HOST, &host, 0) == CURLUE_OK);
    bool is_address = *host == '[' || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
    curl_free(host);
    return !is_address;
}

void upstream_open(struct upstream *upstream, const char *origin, int64_t timeout_ms)
{
    *upstream =
        (struct upstream){curl_url(), timeout_ms, .multi = curl_multi_init(), .due = INT64_MAX};
    memory_require(upstream->origin && upstream->multi &&
                   curl_url_set(upstream->origin, CURLUPART_URL, origin, 0) == CURLUE_OK);
    upstream->has_name = has_name(upstream->origin);
    upstream->certificates = getenv("SSL_CERT_FILE");
    TAILQ_INIT(&upstream->changed);
    curl_multi_setopt(upstream->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
    sockets_open(&upstream->sockets, upstream->multi);
    curl_multi_setopt(upstream->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(upstream->multi, CURLMOPT_TIMERDATA, upstream);
}

void upstream_close(struct upstream *upstream)
{
    for (size_t i = 0; i < upstream->spare_handles.count; i++)
        curl_easy_cleanup(upstream->spare_handles.items[i]);
    list_free(&upstream->spare_handles);
    curl_multi_cleanup(upstream->multi);
    curl_url_cleanup(upstream->origin);
    sockets_close(&upstream->sockets);
}

static void start_anew(struct transfer *transfer)
{
    CURLM *multi = transfer->upstream->multi;
    transfer->met_closed_connection = false;
    transfer->wants_new_connection = true;
    curl_multi_remove_handle(multi, transfer->easy);
    curl_easy_setopt(transfer->easy, CURLOPT_FRESH_CONNECT, 1L);
    memory_require(curl_multi_add_handle(multi, transfer->easy) == CURLM_OK);
}

static void end_finished(struct upstream *upstream)
{
    int left;
    for (CURLMsg *news; (news = curl_multi_info_read(upstream->multi, &left));) {
        char *context = NULL;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &context);
        struct transfer *transfer = (struct transfer *)context;
        /* An answer that is cut off within its head is CURLE_OK. */
        bool is_whole = news->data.result == CURLE_OK && transfer->has_head;
        bool may_start_anew = !transfer->sends || !message_has_body(transfer->message);
        if (transfer->met_closed_connection && may_start_anew && !transfer->wants_new_connection)
            start_anew(transfer);
        else
            end(transfer, is_whole ? ENDING_COMPLETE : ENDING_BROKEN);
    }
}

int64_t upstream_due(const struct upstream *upstream)
{
    return TAILQ_EMPTY(&upstream->changed) ? upstream->due : 0;
}

void upstream_run(struct upstream *upstream, bool is_readable)
{
    int running;
    if (is_readable)
        sockets_run(&upstream->sockets);
    /* libcurl may find that it is a moment early, and then sets no timer again. */
    if (upstream->due <= monotonic_ms()) {
        curl_multi_socket_action(upstream->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        long delay_ms = -1;
        curl_multi_timeout(upstream->multi, &delay_ms);
        set_timer(upstream->multi, delay_ms, upstream);
    }
    end_finished(upstream);
    for (struct transfer *transfer; (transfer = TAILQ_FIRST(&upstream->changed));) {
        TAILQ_REMOVE(&upstream->changed, transfer, change_link);
        transfer->has_changed = false;
        transfer->on_change(transfer);
    }
}

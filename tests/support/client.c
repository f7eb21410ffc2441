#include "support/harness.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

struct kept_answer {
    struct answer answer;
    struct kept_answer *next;
};

struct background {
    pthread_t thread;
    struct request request;
    pthread_barrier_t *start;
    const struct answer *answer;
};

static const char *double_quoted(const char *json)
{
    char *text = (char *)text_of("%s", json);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static size_t collect(char *data, size_t size, size_t count, void *buffer)
{
    buffer_add(buffer, (struct bytes){data, size * count});
    return size * count;
}

/* tests/openapi checks every noted answer against the API description. */
static void note_exchange(const struct request *request, const struct answer *answer)
{
    json_auto_t *note =
        json_pack("{ss ss si ss ss}", "verb", request->verb, "path", request->path, "status",
                  (int)answer->status, "headers", answer->headers, "body", answer->body);
    auto_buffer line = {0};
    json_write(&line, note);
    buffer_char(&line, '\n');
    int file = open(text_of("%s/exchanges.jsonl", getenv("SEMEL_TEST_DIR")),
                    O_WRONLY | O_APPEND | O_CREAT, 0600);
    memory_require(write(file, line.data, line.size) == (ssize_t)line.size);
    close(file);
}

static const struct answer *keep_answer(struct answer answer)
{
    static _Atomic(struct kept_answer *) answers;
    struct kept_answer *kept = memory_new(sizeof *kept);
    kept->answer = answer;
    kept->next = __atomic_exchange_n((struct kept_answer **)&answers, kept, __ATOMIC_SEQ_CST);
    return &kept->answer;
}

const struct answer *http(struct request request)
{
    const char *body = request.json ? double_quoted(request.json) : request.raw;
    const char *named = request.actor ? request.actor : actor;
    struct curl_slist *headers = curl_slist_append(
        NULL, text_of("Authorization: Bearer %s", request.token ? request.token : token));
    if (*named)
        headers = curl_slist_append(headers, text_of("Semel-Actor: %s", named));
    if (request.header)
        headers = curl_slist_append(headers, request.header);

    auto_buffer head = {0};
    auto_buffer text = {0};
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL,
                     text_of("http://127.0.0.1:%d%s",
                             (request.replica ? request.replica : replica)->port, request.path));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.verb);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &text);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &head);
    struct answer answer = {0};
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);

    answer.headers = text_of("%s", head.data ? head.data : "");
    answer.body = text_of("%s", text.data ? text.data : "");
    answer.json = json_read(buffer_bytes(&text), NULL, NULL);
    if (answer.status)
        note_exchange(&request, &answer);
    return keep_answer(answer);
}

json_t *value_at(const struct answer *answer, const char *pointer)
{
    json_t *value = answer->json;
    auto_buffer step = {0};
    for (struct bytes rest = bytes_from(pointer); json_pointer_next(&rest, &step);)
        value = json_pointer_child(value, buffer_bytes(&step));
    cr_assert_not_null(value, "no %s in: %.2000s", pointer, answer->body);
    return value;
}

const char *text_at(const struct answer *answer, const char *pointer)
{
    cr_assert(json_is_string(value_at(answer, pointer)), "%s is no string", pointer);
    return json_string_value(value_at(answer, pointer));
}

int64_t integer_at(const struct answer *answer, const char *pointer)
{
    cr_assert(json_is_integer(value_at(answer, pointer)), "%s is no integer", pointer);
    return json_integer_value(value_at(answer, pointer));
}

static bool contains(const json_t *value, json_t *pattern)
{
    if (!json_is_object(pattern) && !json_is_array(pattern))
        return json_equal(value ? value : json_null(), pattern);
    bool fits = value && json_typeof(value) == json_typeof(pattern) &&
                json_array_size(value) == json_array_size(pattern);
    const char *name;
    size_t index;
    json_t *part;
    json_object_foreach(pattern, name, part)
        fits = fits && contains(json_object_get(value, name), part);
    json_array_foreach(pattern, index, part)
        fits = fits && contains(json_array_get(value, index), part);
    return fits;
}

const struct answer *expect_at(const char *place, const struct answer *answer, long status,
                               const char *pattern)
{
    json_auto_t *wanted = json_read(bytes_from(double_quoted(pattern)), NULL, NULL);
    cr_assert_not_null(wanted, "%s: the pattern is malformed", place);
    cr_assert(answer->status == status && contains(answer->json, wanted),
              "%s: wanted %ld %s, got %ld %.2000s", place, status, pattern, answer->status,
              answer->body);
    return answer;
}

static void *run_background(void *context)
{
    struct background *background = context;
    if (background->start)
        pthread_barrier_wait(background->start);
    background->answer = http(background->request);
    return NULL;
}

static struct background *launch(struct request request, pthread_barrier_t *start)
{
    struct background *background = memory_new(sizeof *background);
    *background = (struct background){.request = request, .start = start};
    memory_require(!pthread_create(&background->thread, NULL, run_background, background));
    return background;
}

struct background *in_background(struct request request)
{
    return launch(request, NULL);
}

const struct answer *await_answer(struct background *background)
{
    pthread_join(background->thread, NULL);
    const struct answer *answer = background->answer;
    free(background);
    return answer;
}

const struct answer **at_once(const struct request *requests, size_t count)
{
    static const struct answer *answers[256];
    struct background *running[COUNT(answers)];
    pthread_barrier_t start;
    memory_require(count <= COUNT(answers) && !pthread_barrier_init(&start, NULL, (unsigned)count));
    for (size_t i = 0; i < count; i++)
        running[i] = launch(requests[i], &start);
    for (size_t i = 0; i < count; i++)
        answers[i] = await_answer(running[i]);
    return answers;
}

int raw_connect(void)
{
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)replica->port), {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    return client;
}

void raw_send(int socket, const char *text)
{
    cr_assert_eq(send(socket, text, strlen(text), MSG_NOSIGNAL), (ssize_t)strlen(text));
}

const char *raw_read(int socket)
{
    auto_buffer text = {0};
    char block[4096];
    buffer_extend(&text, 0);
    for (ssize_t size; (size = read(socket, block, sizeof block)) > 0;)
        buffer_add(&text, (struct bytes){block, (size_t)size});
    close(socket);
    return text_of("%s", text.data);
}

const char *medication(const char *name)
{
    return text_at(
        EXPECT_STATUS(POST("/medications", "{'name':'%s','externalId':'%s'}", name, name), 201,
                      "inserted"),
        "/data/record/id");
}

size_t count_of(const char *list_path)
{
    return json_array_size(value_at(GET("%s?limit=1000", list_path), "/data/records"));
}

/* Drives the real binary over HTTP, against a real PostgreSQL. scripts/with-postgres provides both.
 *
 * Criterion runs each test in a process of its own, with its own replica and tenant. Whatever these
 * functions return lives until that process ends. In JSON given to them, ' stands for ". */
#pragma once

#include "base/instant.h"
#include "base/json.h"

#include <criterion/criterion.h>
#include <sys/types.h>

#define ALL_SCOPES "idempotency,ingest,write,read,tokens,account,gc,metrics"
#define SERVICE_SUITE(name) \
    TestSuite(name, .init = harness_setup, .fini = harness_teardown, .timeout = 300)

struct site {
    const char *database_url;
    const char *keyring;
};

struct replica {
    pid_t process;
    int port;
    const char *log_path;
};

/* The defaults of every request. A test may change them. */
extern struct site site;
extern struct replica *replica;
extern const char *tenant;
extern const char *token;
extern const char *actor;

void harness_setup(void);
void harness_teardown(void);

/* Stops the replica, and starts again on an empty database with a keyring of its own. */
void use_private_site(void);
struct replica *start_replica(const char *flags);
void stop_replica(struct replica *stopping);
void restart_replica(const char *flags);
const char *make_token(const char *flags);

const char *text_of(const char *format, ...) PRINTF(1);
const char *repeated(const char *piece, size_t times);
const char *replaced(const char *text, const char *old, const char *new);
const char *read_text(const char *path);
const char *fixture(const char *name);

/* Runs a shell line in which `semel` is the binary on the current site. Gives stdout and stderr. */
const char *shell(int *status, const char *format, ...) PRINTF(2);

/* The first value of the result, or "". One connection serves the whole test. */
const char *sql(const char *format, ...) PRINTF(1);

struct request {
    const char *verb;
    const char *path;
    const char *json; /* With ' for ". */
    const char *raw;  /* As it is. */
    const char *header;
    const char *token;
    const char *actor;
    const struct replica *replica;
};

struct answer {
    long status; /* 0 if there was none. */
    const char *headers;
    const char *body;
    json_t *json;
};

/* May be called from several threads. */
const struct answer *http(struct request request);

#define HTTP(...) http((struct request){__VA_ARGS__})
#define GET(...) HTTP("GET", text_of(__VA_ARGS__))
#define DELETE(...) HTTP("DELETE", text_of(__VA_ARGS__))
#define POST(path, ...) HTTP("POST", path, text_of(__VA_ARGS__))
#define PATCH(path, ...) HTTP("PATCH", path, text_of(__VA_ARGS__))

/* A call on /idempotency, with further members as the last arguments. */
#define OP(op, key, ...) \
    POST("/idempotency", "{'op':'%s','method':'m','key':'%s'%s}", op, key, text_of("" __VA_ARGS__))

/* Values by JSON Pointer. */
json_t *value_at(const struct answer *answer, const char *pointer);
const char *text_at(const struct answer *answer, const char *pointer);
int64_t integer_at(const struct answer *answer, const char *pointer);

/* The answer has that status, and contains the pattern: objects may have more members, arrays must
 * have the same length, and null also stands for a missing member. Returns the answer. */
const struct answer *expect_at(const char *place, const struct answer *answer, long status,
                               const char *pattern);

#define PLACE text_of("%s:%d", __FILE__, __LINE__)
#define EXPECT(answer, status, ...) expect_at(PLACE, answer, status, text_of(__VA_ARGS__))
#define EXPECT_ERROR(answer, status, code) \
    EXPECT(answer, status, "{'meta':{'errorCode':'%s'}}", code)
#define EXPECT_ISSUE(answer, path, code) \
    EXPECT(answer, 422, "{'details':{'issues':[{'path':'%s','code':'%s'}]}}", path, code)
#define EXPECT_STATUS(answer, http_status, word) \
    EXPECT(answer, http_status, "{'data':{'status':'%s'}}", word)
#define EXPECT_HAS(text, part) \
    cr_assert_not_null(strstr(text, part), "no %s in: %.2000s", part, text)
#define EXPECT_LACKS(text, part) cr_assert_null(strstr(text, part), "found %s", part)

/* Sends the requests at the same instant, each on its own connection. */
const struct answer **at_once(const struct request *requests, size_t count);

/* Sends one request from another thread. */
struct background *in_background(struct request request);
const struct answer *await_answer(struct background *background);

/* A plain socket to the replica, and all that it answers until it closes. */
int raw_connect(void);
void raw_send(int socket, const char *text);
const char *raw_read(int socket);

void pause_ms(int64_t duration);

/* The log, once it holds `part`. */
const char *log_with(const char *part);

/* Creates a medication whose externalId is its name, and returns its id. */
const char *medication(const char *name);
size_t count_of(const char *list_path);

/* xorshift64*, for seeded tests. */
uint64_t next_random(uint64_t *state);

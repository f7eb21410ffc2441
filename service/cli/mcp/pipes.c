#include "cli/mcp/pipes.h"

#include "base/instant.h"
#include "base/text.h"
#include "cli/client/printable.h"
#include "cli/run/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLER "semel mcp"

enum {
    EXIT_CANNOT_START = 125,
    SIGNALLED = 128,
    LOOK_MS = 50,
    PARTING_MS = 2000, /* For the server to end by itself, and again after SIGTERM. */
};

/* One way out. Its lock keeps lines whole. */
struct outlet {
    pthread_mutex_t lock;
    int descriptor; /* -1 once it is closed. */
};

/* Static, since the threads that read may outlive pipes_run. */
static struct {
    struct mcp_gateway *gateway;
    struct asking *asking;
    struct outlet host;
    struct outlet server;
    int from_server;
    pthread_mutex_t lock;
    struct list calls;
    bool is_over;
    _Atomic bool host_has_left;
    _Atomic bool server_has_gone;
} pipes = {.host = {PTHREAD_MUTEX_INITIALIZER, STDOUT_FILENO}};

static void send_line(struct outlet *outlet, struct bytes line)
{
    pthread_mutex_lock(&outlet->lock);
    if (outlet->descriptor >= 0 && !stream_write(outlet->descriptor, line))
        stream_write(outlet->descriptor, bytes_from("\n"));
    pthread_mutex_unlock(&outlet->lock);
}

/* 0 at the end. The descriptor may be one that does not block. */
static size_t read_some(int descriptor, char *block, size_t room)
{
    ssize_t size;
    while ((size = read(descriptor, block, room)) < 0 && errno == EAGAIN)
        poll(&(struct pollfd){descriptor, POLLIN}, 1, -1);
    return size > 0 ? (size_t)size : 0;
}

/* `take` gets each line that has any text. One that is too long comes cut, and so as no JSON. */
static void read_lines(int descriptor, void (*take)(struct bytes line))
{
    auto_buffer line = {0};
    char block[1 << 16];
    for (size_t size; (size = read_some(descriptor, block, sizeof block));) {
        for (size_t at = 0, length; at < size; at += length + 1) {
            const char *end = memchr(block + at, '\n', size - at);
            length = end ? (size_t)(end - block) - at : size - at;
            if (line.size <= MCP_MESSAGE_LIMIT)
                buffer_add(&line, (struct bytes){block + at, length});
            if (end && text_trim(buffer_bytes(&line)).size)
                take(buffer_bytes(&line));
            if (end)
                buffer_truncate(&line, 0);
        }
    }
}

static json_t *ask(struct mcp_call *call, json_t *body)
{
    (void)call;
    return asking_ask(pipes.asking, body);
}

static void forward(struct mcp_call *call)
{
    if (pipes.server_has_gone)
        mcp_call_hear(call, MCP_NEVER_SENT, NO_BYTES);
    else
        send_line(&pipes.server, buffer_bytes(&call->outgoing));
}

static void answer(struct mcp_call *call)
{
    if (!call->is_cancelled)
        send_line(call->answer.size ? &pipes.host : &pipes.server,
                  call->answer.size ? buffer_bytes(&call->answer) : call->request);
}

static void end(struct mcp_call *call)
{
    pthread_mutex_lock(&pipes.lock);
    size_t place = 0;
    while (pipes.calls.items[place] != call)
        place++;
    pipes.calls.items[place] = pipes.calls.items[--pipes.calls.count];
    free((char *)call->request.data);
    mcp_call_free(call);
    free(call);
    pthread_mutex_unlock(&pipes.lock);
}

static bool is_stopping(struct mcp_call *call)
{
    (void)call;
    return pipes.host_has_left || pipes.server_has_gone;
}

static const struct mcp_door door = {ask, forward, answer, end, is_stopping, is_stopping};

static void start_call(struct bytes line)
{
    pthread_mutex_lock(&pipes.lock);
    struct mcp_call *call = pipes.is_over ? NULL : memory_new(sizeof *call);
    if (call) {
        *call = (struct mcp_call){
            pipes.gateway, {memory_text(line.data, line.size), line.size}, NULL, CALLER, ""};
        list_add(&pipes.calls, call);
    }
    pthread_mutex_unlock(&pipes.lock);
    if (call)
        mcp_call_start(call);
}

static void take_from_host(struct bytes line)
{
    struct mcp_message message = mcp_read(line);
    auto_buffer refusal = {0};
    if (message.kind == MCP_UNREADABLE || message.kind == MCP_BATCHED_CALL) {
        mcp_write_refusal(&refusal, message.kind);
        send_line(&pipes.host, buffer_bytes(&refusal));
    } else if (mcp_gateway_takes(pipes.gateway, &message)) {
        start_call(line);
    } else if (message.kind != MCP_CANCELLATION ||
               !mcp_gateway_cancel(pipes.gateway, CALLER, "", message.id)) {
        send_line(&pipes.server, line);
    }
}

static void *read_host(void *unused)
{
    read_lines(STDIN_FILENO, take_from_host);
    pipes.host_has_left = true;
    return unused;
}

static void take_from_server(struct bytes line)
{
    struct mcp_message message = mcp_read(line);
    if (message.kind == MCP_LIST_CHANGED)
        catalog_forget(&pipes.gateway->catalog);
    if (message.kind != MCP_RESPONSE || !bytes_starts_with(message.id, "\"" MCP_OWN_ID)) {
        send_line(&pipes.host, line);
        return;
    }
    pthread_mutex_lock(&pipes.lock);
    for (size_t i = 0; i < pipes.calls.count; i++)
        if (mcp_call_awaits(pipes.calls.items[i], message.id))
            mcp_call_hear(pipes.calls.items[i], MCP_ANSWERED, line);
    pthread_mutex_unlock(&pipes.lock);
}

static void *read_server(void *unused)
{
    read_lines(pipes.from_server, take_from_server);
    pipes.server_has_gone = true;
    return unused;
}

/* The server does not get Semel's token. Returns 0 or an errno. */
static int start_server(char **command, const sigset_t *mask, pid_t *out)
{
    int to[2];
    int from[2];
    if (pipe2(to, O_CLOEXEC) != 0 || pipe2(from, O_CLOEXEC) != 0)
        return errno;
    struct list variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!bytes_starts_with(bytes_from(*variable), "SEMEL_TOKEN="))
            list_add(&variables, *variable);
    list_add(&variables, NULL);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    memory_require(!posix_spawn_file_actions_init(&files) &&
                   !posix_spawn_file_actions_adddup2(&files, to[0], STDIN_FILENO) &&
                   !posix_spawn_file_actions_adddup2(&files, from[1], STDOUT_FILENO) &&
                   !posix_spawnattr_init(&attributes) &&
                   !posix_spawnattr_setsigmask(&attributes, mask) &&
                   !posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK));
    int error =
        posix_spawnp(out, command[0], &files, &attributes, command, (char **)variables.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    list_free(&variables);
    close(to[0]);
    close(from[1]);
    pipes.server.descriptor = to[1];
    pipes.from_server = from[0];
    return error;
}

/* False once there is no more to do, and then no call starts. */
static bool goes_on(void)
{
    pthread_mutex_lock(&pipes.lock);
    for (size_t i = 0; i < pipes.calls.count && pipes.server_has_gone; i++)
        mcp_call_hear(pipes.calls.items[i], MCP_BROKEN, bytes_from("The server has ended."));
    bool is_over = pipes.is_over = is_stopping(NULL) && !pipes.calls.count;
    pthread_mutex_unlock(&pipes.lock);
    return !is_over;
}

static int end_server(pid_t server)
{
    /* A line that the server does not read may hold the lock, until the server is ended. */
    if (!pthread_mutex_trylock(&pipes.server.lock)) {
        close(pipes.server.descriptor);
        pipes.server.descriptor = -1;
        pthread_mutex_unlock(&pipes.server.lock);
    }
    int status = 0;
    for (int waited = 0; !waitpid(server, &status, WNOHANG); waited += LOOK_MS) {
        if (waited && waited % PARTING_MS == 0)
            kill(server, waited > PARTING_MS ? SIGKILL : SIGTERM);
        sleep_us(LOOK_MS * SECOND_MS);
    }
    for (int waited = 0; !pipes.server_has_gone && waited < PARTING_MS; waited += LOOK_MS)
        sleep_us(LOOK_MS * SECOND_MS);
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int pipes_run(struct mcp_gateway *gateway, struct asking *asking, char **command)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    sigset_t signals;
    sigset_t first_mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(endings); i++)
        sigaddset(&signals, endings[i]);
    struct pollfd ending = {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN};
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &first_mask);
    gateway->door = &door;
    pipes.gateway = gateway;
    pipes.asking = asking;
    pid_t server = 0;
    int error = start_server(command, &first_mask, &server);
    if (error) {
        auto_buffer name = {0};
        printable_text(&name, bytes_from(command[0]));
        fprintf(stderr, "semel mcp: cannot start %s: %s\n", name.data, strerror(error));
        return EXIT_CANNOT_START;
    }
    pthread_t reader;
    memory_require(!pthread_create(&reader, NULL, read_host, NULL) && !pthread_detach(reader) &&
                   !pthread_create(&reader, NULL, read_server, NULL) && !pthread_detach(reader));
    while (goes_on()) {
        if (poll(&ending, 1, LOOK_MS) > 0) {
            pipes.host_has_left = true;
            ending.fd = -1;
        }
    }
    return end_server(server);
}

#include "cli/commands.h"

#include "access/token.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"
#include "cli/client/endpoint.h"
#include "cli/postgres.h"
#include "cli/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_TOKEN_NAME "Console link of semel dev"
#define LINK_TOKEN_MS (DAY_MS / 2)

/* Makes the folder and those above it. Returns its absolute path, or NULL. */
static char *make_data_dir(const struct settings *settings)
{
    auto_free char *path = endpoint_dev_folder(settings->data_dir);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (!file_make_folder(path))
            return NULL;
        *slash = '/';
    }
    return realpath(path, NULL);
}

static char *write_line(const char *path, const char *text)
{
    auto_free char *line = memory_format("%s\n", text);
    return file_replace(path, bytes_from(line))
               ? NULL
               : memory_format("cannot write %s: %s", path, strerror(errno));
}

static char *ensure_keyring(const char *path)
{
    struct keyring keyring = {0};
    keyring_add(&keyring);
    return access(path, F_OK) ? keyring_create(path, &keyring) : NULL;
}

/* A data folder of format 1 has one without `claims`. A narrower one is the user's own. */
static bool is_older_dev_token(const struct principal *token)
{
    return !strcmp(token->tenant, "dev") && token->scopes == SCOPE_CLAIMS - 1 && !*token->actor;
}

static enum token_presence find_token(struct storage *storage, const char *path,
                                      struct principal *out)
{
    auto_buffer token = {0};
    file_read(path, &token);
    struct digest hash = token_hash(text_trim(buffer_bytes(&token)));
    return token_find(storage->db, storage->vault, &hash, out);
}

static char *ensure_token(struct storage *storage, const char *path)
{
    struct principal principal;
    enum token_presence presence = find_token(storage, path, &principal);
    if (presence == TOKEN_FOUND && is_older_dev_token(&principal) &&
        !token_grant_all_scopes(storage->db, principal.token_id))
        return storage_failure(storage);
    if (presence == TOKEN_FOUND || presence == TOKEN_SEALED)
        return NULL;
    auto_buffer token = {0};
    if (!token_create(storage->db, storage->vault,
                      &(struct principal){.tenant = "dev", .scopes = SCOPE_ALL}, &token))
        return storage_failure(storage);
    return write_line(path, token.data);
}

static void revoke_if_expired_link(const struct principal *token, void *db)
{
    if (!strcmp(token->name, LINK_TOKEN_NAME) && principal_has_expired(token))
        token_revoke(db, token->token_id);
}

/* A link stays in terminals and histories, so it gets a token of its own, which expires. That is no
 * wider than the one in the file, and `secret` stays empty if that one does not work. Earlier links
 * run their course, so that an open console outlives a restart. */
static char *make_link_token(struct storage *storage, const char *path, struct buffer *secret)
{
    struct principal token;
    if (find_token(storage, path, &token) != TOKEN_FOUND || principal_has_expired(&token))
        return storage_failure(storage);
    /* A token that will not open only ends the tidying. */
    free(token_list(storage->db, storage->vault, revoke_if_expired_link, storage->db));
    int64_t end = instant_now() + LINK_TOKEN_MS;
    token.stands_in = !token.expires_at;
    if (!token.expires_at || token.expires_at > end)
        token.expires_at = end;
    snprintf(token.name, sizeof token.name, LINK_TOKEN_NAME);
    return token_create(storage->db, storage->vault, &token, secret) ? NULL
                                                                     : storage_failure(storage);
}

struct announcement {
    const char *data_dir;
    const char *token_path;
    const char *link_token; /* NULL for no link. */
    int lock;
};

static void show_first_steps(const char *url, const struct announcement *announcement)
{
    auto_buffer quoted = {0};
    for (const char *at = announcement->token_path; *at; at++)
        buffer_add(&quoted, *at == '\'' ? bytes_from("'\\''") : (struct bytes){at, 1});
    auto_buffer text = {0};
    buffer_format(&text,
                  "\nSemel is ready. Run this twice, and the second answer is a replay:\n\n"
                  "curl -s %s/idempotency -H \"Authorization: Bearer $(cat '%s')\" -d "
                  "'{\"op\":\"put\",\"method\":\"charge\",\"actorId\":\"alice\",\"key\":\"hello\","
                  "\"result\":{\"paid\":true}}'\n\n",
                  url, quoted.data);
    buffer_format(&text,
                  "For the clients and the manual's examples:\n\n"
                  "export SEMEL_URL='%s' SEMEL_TOKEN=\"$(cat '%s')\"\n\n",
                  url, quoted.data);
    if (announcement->link_token)
        buffer_format(&text,
                      "This link signs in to the console, for 12 hours:\n\n%s/console#token=%s\n\n",
                      url, announcement->link_token);
    fputs(text.data, stderr);
}

/* A stderr that is full already would hold the service before its loop, deaf to signals. */
static bool stderr_has_room(void)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0;
}

static void announce(const char *url, void *context)
{
    struct announcement *announcement = context;
    announcement->lock = endpoint_announce_dev(announcement->data_dir, url);
    if (!stderr_has_room())
        return;
    if (announcement->lock < 0)
        fprintf(stderr, "semel: other commands will need SEMEL_URL: cannot write %s/url: %s\n",
                announcement->data_dir, strerror(errno));
    show_first_steps(url, announcement);
}

static char *serve_from(struct settings settings, const char *data_dir, const char *database_url)
{
    auto_free char *keyring_path = memory_format("%s/keyring", data_dir);
    auto_free char *token_path = memory_format("%s/token", data_dir);
    auto_free char *url_path = memory_format("%s/database-url", data_dir);
    settings.database_url = database_url;
    if (!settings.proxy_tenant)
        settings.proxy_tenant = "dev";
    settings.keyring = settings.unsealed ? NULL : keyring_path;
    auto_storage storage = {0};
    auto_buffer link_token = {0};
    char *error = write_line(url_path, database_url);
    if (error || (error = ensure_keyring(keyring_path)) ||
        (error = storage_unlock(&storage, &settings)) ||
        (error = ensure_token(&storage, token_path)) ||
        (settings.console && (error = make_link_token(&storage, token_path, &link_token))) ||
        (error = storage_hand_over(&storage, &settings)))
        return error;
    struct announcement announcement = {data_dir, token_path, link_token.data, -1};
    error = replica_run(&settings, storage.vault, announce, &announcement);
    if (announcement.lock >= 0)
        close(announcement.lock);
    return error;
}

char *command_dev(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_free char *data_dir = make_data_dir(settings);
    if (!data_dir)
        return memory_format("cannot make the data folder: %s", strerror(errno));
    int lock = open(data_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) != 0)
        return memory_format("cannot use %s: %s", data_dir,
                             errno == EWOULDBLOCK ? "another `semel dev` is running there"
                                                  : strerror(errno));
    replica_block_signals();
    struct postgres postgres;
    char *error = postgres_start(&postgres, settings, data_dir);
    if (!error)
        error = serve_from(*settings, data_dir, postgres.url);
    postgres_stop(&postgres);
    close(lock);
    return error;
}

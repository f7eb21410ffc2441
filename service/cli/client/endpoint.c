#include "cli/client/endpoint.h"

#include "base/file.h"
#include "base/text.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    URL_LIMIT = 2048,
    TOKEN_LIMIT = 1024,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *endpoint_dev_folder(const char *data_dir)
{
    const char *named = data_dir ? data_dir : variable("SEMEL_DATA_DIR");
    const char *state = variable("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (named)
        return memory_format("%s/", named);
    return state ? memory_format("%s/semel/", state)
                 : memory_format("%s/.local/state/semel/", home ? home : ".");
}

int endpoint_announce_dev(const char *folder, const char *url)
{
    auto_free char *path = memory_format("%s/url", folder);
    auto_free char *line = memory_format("%s\n", url);
    /* A new file, locked once it is whole: the lock never vouches for an earlier run's URL. */
    int file = file_replace(path, bytes_from(line)) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file < 0 || fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return file;
    int reason = errno;
    close(file);
    errno = reason;
    return -1;
}

static char *trimmed(struct bytes text)
{
    text = text_trim(text);
    return memory_text(text.data ? text.data : "", text.size);
}

/* NULL unless the `semel dev` that wrote the file still runs: any program may have its port now. */
static char *running_dev_url(const char *folder)
{
    auto_free char *path = memory_format("%surl", folder);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct flock lock = {.l_type = F_RDLCK};
    char text[URL_LIMIT];
    bool is_held = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    ssize_t size = is_held ? read(file, text, sizeof text) : 0;
    close(file);
    return size > 0 ? trimmed((struct bytes){text, (size_t)size}) : NULL;
}

static bool has_part(CURLU *url, CURLUPart name)
{
    char *part = NULL;
    bool found = curl_url_get(url, name, &part, 0) == CURLUE_OK;
    curl_free(part);
    return found;
}

static bool is_base_url(const char *text)
{
    CURLU *url = curl_url();
    memory_require(url);
    bool valid = (!strncasecmp(text, "http://", 7) || !strncasecmp(text, "https://", 8)) &&
                 strlen(text) <= URL_LIMIT && !strpbrk(text, "?#") &&
                 curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                 !has_part(url, CURLUPART_USER);
    curl_url_cleanup(url);
    return valid;
}

/* libcurl would send a line break in a header as it is. */
static bool fits_a_header(const char *token)
{
    for (const char *at = token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return *token && strlen(token) <= TOKEN_LIMIT;
}

static char *read_dev_token(const char *folder, struct endpoint *endpoint)
{
    auto_free char *path = memory_format("%stoken", folder);
    auto_buffer text = {0};
    if (!file_read(path, &text))
        return memory_format("cannot read %s: %s", path, strerror(errno));
    endpoint->token = trimmed(buffer_bytes(&text));
    return fits_a_header(endpoint->token) ? NULL : memory_format("%s holds no token", path);
}

static char *fill(struct endpoint *endpoint, const char *folder, bool is_named)
{
    const char *url = variable("SEMEL_URL");
    const char *token = variable("SEMEL_TOKEN");
    auto_free char *dev_url = url && token && !is_named ? NULL : running_dev_url(folder);
    if (!url && !dev_url)
        return memory_format("no `semel dev` is running in %s: start one, or set SEMEL_URL and "
                             "SEMEL_TOKEN",
                             folder);
    endpoint->url = trimmed(bytes_from(url ? url : dev_url));
    for (size_t size = strlen(endpoint->url); size && endpoint->url[size - 1] == '/'; size--)
        endpoint->url[size - 1] = '\0';
    if (!is_base_url(endpoint->url))
        return memory_format("SEMEL_URL must be like https://semel.example.com, with no user, "
                             "query or fragment");
    if (dev_url && !strcmp(dev_url, endpoint->url))
        endpoint->dev_folder = memory_format("%s", folder);
    if (!token)
        return endpoint->dev_folder ? read_dev_token(folder, endpoint)
                                    : memory_format("SEMEL_URL is set, so set SEMEL_TOKEN too");
    /* Whoever names a dev's folder must not reach a production that the environment names. */
    if (is_named && !endpoint->dev_folder)
        return memory_format("SEMEL_URL is not that of a `semel dev` running in %s: unset it, or "
                             "drop --data-dir",
                             folder);
    endpoint->token = trimmed(bytes_from(token));
    return fits_a_header(endpoint->token)
               ? NULL
               : memory_format("SEMEL_TOKEN must be one token, as `semel token create` prints it");
}

char *endpoint_find(const char *data_dir, struct endpoint *out)
{
    auto_free char *folder = endpoint_dev_folder(data_dir);
    for (size_t size = strlen(folder); size > 1 && folder[size - 2] == '/'; size--)
        folder[size - 1] = '\0';
    struct endpoint endpoint = {0};
    char *error = fill(&endpoint, folder, data_dir != NULL);
    if (error)
        endpoint_free(&endpoint);
    else
        *out = endpoint;
    return error;
}

void endpoint_free(struct endpoint *endpoint)
{
    free(endpoint->url);
    free(endpoint->token);
    free(endpoint->dev_folder);
    *endpoint = (struct endpoint){0};
}

#include "fuzz/requests.h"

#include "access/token.h"
#include "api/methods/table.h"
#include "api/rest/head.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/run/period.h"
#include "fuzz/targets.h"
#include "server/fields.h"
#include "vault/keyring.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A copy of its own, so that reading past its end is caught. */
static char *take_line(struct bytes *input)
{
    const char *end = input->size ? memchr(input->data, '\n', input->size) : NULL;
    size_t size = end ? (size_t)(end - input->data) : input->size;
    char *line = memory_text(input->data, strnlen(input->data, size));
    size += end != NULL;
    *input = (struct bytes){input->data + size, input->size - size};
    return line;
}

static void read_target(const char *verb, const char *given)
{
    auto_free char *target = memory_text(given, strlen(given));
    head_decode_unreserved(target);
    REQUIRE(strlen(target) <= strlen(given));

    struct bytes path = {target, strcspn(target, "?")};
    struct bytes id;
    auto_buffer allowed = {0};
    if (route_match(verb, path, &id, &allowed) && id.data) {
        REQUIRE(id.size && !memchr(id.data, '/', id.size));
        auto_free char *decoded = url_decode(id, false);
        REQUIRE(!decoded || text_is_utf8(bytes_from(decoded)));
    }
    const char *query = target + path.size;
    for (struct url_parameter parameter = {0}; url_next_parameter(&query, &parameter);)
        REQUIRE(!parameter.value || text_is_utf8(bytes_from(parameter.value)));
}

static void read_value(const char *value)
{
    const struct precondition match = {.if_match = value};
    auto_free char *longer = memory_format("\"7\", %s", value);
    REQUIRE(precondition_is_cached(&(struct precondition){.if_none_match = longer}, 7));
    REQUIRE(!precondition_holds(&match, 7) || strpbrk(value, "7*"));
    REQUIRE(!precondition_names(&match, 7) || strchr(value, '7'));

    auto_free char *key = header_read_key(value);
    REQUIRE(*value == '"' ? strlen(key) < strlen(value) : !strcmp(key, value));
    struct bytes token = token_from_header(value);
    REQUIRE(!token.data || (*token.data != ' ' && token.size < strlen(value)));

    struct service service = {.settings = &(struct settings){.allowed_origins = value}};
    struct exchange exchange = {.service = &service};
    exchange.headers[HEADER_ORIGIN] = "https://app.example";
    REQUIRE(!exchange_origin_is_listed(&exchange) || strcasestr(value, "app.example"));
    REQUIRE(!header_is_host(bytes_from(value)) || !strpbrk(value, " /@?#"));
}

void fuzz_heads(struct bytes input)
{
    auto_free char *verb = take_line(&input);
    auto_free char *target = take_line(&input);
    auto_free char *value = take_line(&input);
    read_target(verb, target);
    read_value(value);
}

/* Both the issues and the normal spelling of what is accepted are JSON. */
static void check_against(const struct form *form, const json_t *given)
{
    json_auto_t *args = json_deep_copy(given);
    auto_issues issues = {0};
    form_check(form, args, &issues);
    auto_buffer text = {0};
    json_write(&text, issues.list ? issues.list : args);
    json_auto_t *again = json_read(buffer_bytes(&text), NULL, NULL);
    REQUIRE(again != NULL);
}

void fuzz_forms(struct bytes input)
{
    json_auto_t *args = json_read(input, &json_record_slices, NULL);
    for (const struct method *method = method_table(); args && method->name; method++)
        check_against(method->form, args);
}

static void read_keyring(struct bytes input)
{
    int file = memfd_create("keyring", MFD_CLOEXEC);
    REQUIRE(write(file, input.data, input.size) == (ssize_t)input.size);
    auto_free char *path = memory_format("/proc/self/fd/%d", file);
    struct keyring keyring;
    auto_free char *error = keyring_load(path, &keyring);
    close(file);
    REQUIRE(error || keyring_find(&keyring, keyring.active));
    for (size_t i = 0; !error && i < keyring.count; i++)
        REQUIRE(keyring_find(&keyring, keyring.keys[i].id) == &keyring.keys[i]);
}

void fuzz_settings(struct bytes input)
{
    read_keyring(input);
    auto_free char *text = take_line(&input);
    struct cadence cadence;
    const int64_t now = INT64_C(1900000000000);
    if (cadence_read(text, &cadence))
        REQUIRE(period_of_run(cadence, "Europe/Berlin", now).ends_at > now);
    auto_buffer scopes = {0};
    scopes_write(&scopes, scopes_read(text));
    REQUIRE(!scopes.size || scopes_read(scopes.data) == scopes_read(text));
}

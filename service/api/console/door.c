#include "api/console/door.h"

#include "api/console/files.h"
#include "call/exchange.h"

#define ROUTE "GET /console"

/* With Trusted Types and no policy, the browser refuses to take any text for markup. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const struct console_header file_headers[] = {
    {"Content-Security-Policy", policy}, {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},  {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},         {0},
};

/* The page's own addresses are relative too, so that it works below a gateway's path prefix. */
static const struct console_header redirect_headers[] = {{"Location", "../console"}, {0}};

static const char *media_of(const char *name)
{
    static const char *const types[][2] = {
        {".css", "text/css; charset=utf-8"},
        {".html", "text/html; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < COUNT(types); i++)
        if (!strcmp(strrchr(name, '.'), types[i][0]))
            return types[i][1];
    return "text/javascript; charset=utf-8";
}

static bool require_console(struct exchange *exchange)
{
    if (exchange->service->settings->console)
        return true;
    exchange_refuse(exchange, &problem_not_found, "The console is turned off on this replica.");
    return false;
}

static void send_file(struct exchange *exchange, const char *name)
{
    if (!require_console(exchange))
        return;
    const struct console_file *file = console_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name) {
        exchange_refuse(exchange, &problem_not_found, "The console has no such file.");
        return;
    }
    exchange->reply.status = 200;
    exchange->reply.content_type = media_of(name);
    buffer_add(&exchange->reply.body, (struct bytes){(const char *)file->content, file->size});
    exchange->finish(exchange);
}

static void serve_page(struct exchange *exchange)
{
    send_file(exchange, "index.html");
}

static void serve_part(struct exchange *exchange)
{
    const char *folder = exchange->surface + strlen(ROUTE "/");
    auto_free char *name =
        memory_format("%.*s%s", (int)strcspn(folder, "{"), folder, exchange->path_id);
    /* Under this address the page would not find its parts. */
    send_file(exchange, strcmp(name, "index.html") ? name : "");
}

static void redirect(struct exchange *exchange)
{
    if (!require_console(exchange))
        return;
    exchange->reply.status = 308;
    exchange->finish(exchange);
}

const struct route console_routes[] = {
    {ROUTE, .topic = TOPIC_OPERATIONS, .door = serve_page, .open = true},
    {ROUTE "/", .topic = TOPIC_OPERATIONS, .door = redirect, .open = true},
    {ROUTE "/{file}", .topic = TOPIC_OPERATIONS, .door = serve_part, .open = true},
    {ROUTE "/ui/{file}", .topic = TOPIC_OPERATIONS, .door = serve_part, .open = true},
    {ROUTE "/views/{file}", .topic = TOPIC_OPERATIONS, .door = serve_part, .open = true},
    {0},
};

const struct console_header *console_headers(const struct route *route)
{
    static const struct console_header none = {0};
    if (route && route->door == redirect)
        return redirect_headers;
    return route && (route->door == serve_page || route->door == serve_part) ? file_headers : &none;
}

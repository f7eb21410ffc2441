/* A server and its loops, for the files of this folder and no others. */
#pragma once

#include "server/connection.h"
#include "server/lingering.h"
#include "server/server.h"

struct server_loop {
    struct loop shared; /* First, so that a pointer to it is one to the whole. */
    struct server *server;
    pthread_t thread;
    struct MHD_Daemon *daemon;
    atomic_int assigned; /* Its connections, and those on their way to it. */
    struct connections connections;
    struct lingering lingering;
    LIST_HEAD(, http_request) requests;
    bool is_done; /* It drains, and has no request. */
};

struct server {
    struct server_plan plan;
    char *address;
    int listener;              /* The first loop accepts for all. */
    int64_t accepts_again_at;  /* After a want of descriptors. */
    struct buffer certificate; /* Empty without TLS. */
    struct buffer key;
    struct connection_cap cap;
    struct server_loop *loops;
    size_t loop_count;
    atomic_size_t loops_done;
    _Atomic int64_t drain_until; /* 0 until it drains. */
};

static inline struct server_loop *loop_of(const struct http_request *request)
{
    return (struct server_loop *)request->loop;
}

static inline const struct handler *handler_of(const struct http_request *request)
{
    return loop_of(request)->server->plan.handler;
}

/* Watches libcurl's sockets with epoll.
 *
 * libcurl lets go of a connection after each answer, and asks for it again with the next request.
 * To save those two system calls, a connection stays watched until it stirs unasked. */
#pragma once

#include "base/buffer.h"

#include <curl/curl.h>

struct sockets {
    int descriptor;
    CURLM *multi;
    struct buffer watches; /* One for each descriptor's number. */
    int *by_port;          /* A guess at the descriptor that has each local port. */
};

void sockets_open(struct sockets *sockets, CURLM *multi);

/* After the multi handle, which closes its connections through this. */
void sockets_close(struct sockets *sockets);

/* Every handle needs this before its first request. */
void sockets_follow(struct sockets *sockets, CURL *easy);

/* Whether the upstream has closed the connection that has this port on our side. */
bool sockets_is_closed(struct sockets *sockets, int local_port);

/* Hands libcurl those that are ready. */
void sockets_run(struct sockets *sockets);

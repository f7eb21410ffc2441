/* A loop's instance of libmicrohttpd, whose callbacks become those of the handler. */
#pragma once

#include "server/state.h"

/* NULL if the certificate and the key will not do. */
struct MHD_Daemon *daemon_start(struct server_loop *loop);

/* What the event loop holds, for the files of this folder and no others. Only the budget and the
 * queue are for other threads too. */
#pragma once

#include "api/rest/gate.h"
#include "api/rest/waiting.h"
#include "server/connection.h"
#include "server/lingering.h"
#include "workers/budget.h"

struct server {
    struct service *service;
    struct MHD_Daemon *daemon;
    struct loop_queue queue;
    struct gate gate;
    struct connections connections;
    struct lingering lingering;
    struct waiting waiting;
    size_t requests;
    size_t suspended;
    struct budget budget;
    struct buffer log;
    bool closing; /* The drain is over: nothing new is taken on. */
};

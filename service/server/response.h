/* An exchange's reply on the wire, and the request's log line and metrics. */
#pragma once

#include "server/request.h"

#include <microhttpd.h>

/* Queues the reply, and logs the request. */
enum MHD_Result response_send(struct request *request);

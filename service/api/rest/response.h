/* An exchange's reply on the wire, and the request's log line and metrics. */
#pragma once

#include "api/rest/request.h"

/* Sends the reply, and logs the request. */
void request_respond(struct request *request);

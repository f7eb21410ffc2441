/* Gives the caller the upstream's answer, a replay or a refusal, and logs it. */
#pragma once

#include "proxy/request.h"

void reply_send(struct proxy_request *request);

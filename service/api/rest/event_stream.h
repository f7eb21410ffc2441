/* The door of JMAP's event source, and its answer, which has no end of its own. */
#pragma once

#include "api/rest/request.h"

void event_stream_door(struct exchange *exchange);

/* Sends the reply's body, and then whatever is put there, for as long as the request waits. */
void event_stream_open(struct request *request);

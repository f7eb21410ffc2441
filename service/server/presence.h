/* Tells a client that has gone from one that has only finished sending. */
#pragma once

#include "call/exchange.h"

/* For the thread that has the exchange. `probed` starts as false, and is kept between calls. A
 * client that has gone may show only at a later call, one round trip after the first. */
bool presence_is_gone(struct exchange *exchange, bool *probed);
bool presence_has_ended(int socket, bool *probed);

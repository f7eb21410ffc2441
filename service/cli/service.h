/* Starts and stops the workers of a replica. */
#pragma once

#include "call/service.h"

/* The settings and the vault are borrowed. */
void service_start(struct service *service, const struct settings *settings, struct vault *vault);

/* Every call must have finished. */
void service_stop(struct service *service);

/* Calls that start between these two travel to the database together. */
void service_hold(struct service *service);
void service_release(struct service *service);

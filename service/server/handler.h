/* libmicrohttpd's callbacks, which take a request through its stages. The context of each is the
 * server. */
#pragma once

#include <microhttpd.h>

/* What this returns is the request, which the next two find behind their pointer. */
void *handler_begin(void *server, const char *target, struct MHD_Connection *mhd);
enum MHD_Result handler_advance(void *context, struct MHD_Connection *mhd, const char *url,
                                const char *verb, const char *version, const char *data,
                                size_t *size, void **pointer);
void handler_end(void *context, struct MHD_Connection *mhd, void **pointer,
                 enum MHD_RequestTerminationCode why);

/* A connection has opened or closed. */
void handler_notify(void *context, struct MHD_Connection *mhd, void **pointer,
                    enum MHD_ConnectionNotificationCode event);

/* The listening socket. */
#pragma once

/* Binds HOST:PORT. `bound` gets the address in the same form, with the real port in place of 0, and
 * the caller frees it. Returns NULL, or a message that the caller frees. */
char *listener_open(const char *address, int *socket, char **bound);

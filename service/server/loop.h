/* One event loop. The first of a server also accepts its connections, and gives each to the loop
 * that has the fewest. */
#pragma once

/* A thread's function, for a `struct server_loop`. It returns once its server has drained. */
void *loop_run(void *context);

/* Signals for every process below this one. A caller that is a subreaper loses none of them,
 * whatever group or session they have moved to. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* To `child` (unless it is 0) and to the others in that process group, or in any if `group` is 0.
 */
void descendants_signal(pid_t child, pid_t group, int signal);

/* Kills and reaps them all. False if one outlives that, as another user's process does. */
bool descendants_kill(pid_t child);

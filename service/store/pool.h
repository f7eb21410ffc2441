/* The connections of one process, which all its workers share.
 *
 * Closing a connection does not end a backend that waits for a lock, a standby or a silent link. So
 * a backend counts against the pool's size until the server shows that it has gone. */
#pragma once

#include "store/session.h"

/* An idle session or a new one. Takers wait their turn for the database timeout at most, and then
 * get NULL and the fault. The watcher never waits for room, since only it can make room. */
struct session *pool_take(struct pool *pool, bool is_watcher, struct fault *fault);

/* Takes back a session that is idle or broken. */
void pool_give(struct pool *pool, struct session *session);

/* Closes the sessions that have been idle for long, which leaves room for other replicas. */
void pool_trim(struct pool *pool);

/* Whether no session has been in use since then, but for the caller's own, and none is abandoned or
 * scarce, and no standby away. */
bool pool_has_rested(struct pool *pool, int64_t since, size_t own);

/* The backends that were left and may still be there. The caller frees the array. */
size_t pool_abandoned(struct pool *pool, struct backend **out);
void pool_note_gone(struct pool *pool, struct backend backend);

/* Whether commits were last seen waiting for a standby for about as long as a caller may wait. */
void pool_note_standby_away(struct pool *pool, bool away);
bool pool_standby_is_away(const struct pool *pool);

const struct settings *pool_settings(const struct pool *pool);
struct rollback_memory *pool_memory(const struct pool *pool);

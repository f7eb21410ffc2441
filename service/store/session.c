#include "store/session.h"

#include "base/instant.h"

#include <errno.h>
#include <libpq-fe.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    PING_PATIENCE_MS = 500,
    PING_ROUND_TRIPS = 4,
};

/* A reply that the server still owes. */
struct owed {
    const struct query *query;
    bool is_prepare;
    struct rows **out;
};

void fault_note(struct fault *fault, enum db_failure failure, const char *reason)
{
    if (failure <= fault->failure)
        return;
    *fault = (struct fault){failure, monotonic_us()};
    snprintf(fault->reason, sizeof fault->reason, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static bool lose(struct session *session, struct fault *fault, enum db_failure failure,
                 const char *reason)
{
    fault_note(fault, failure, reason);
    session->broken = true;
    session->owed_count = 0;
    return false;
}

static void owe(struct session *session, struct owed owed)
{
    if (session->owed_count == session->owed_capacity) {
        session->owed_capacity = session->owed_capacity * 2 + 16;
        session->owed =
            memory_resize(session->owed, session->owed_capacity * sizeof *session->owed);
    }
    session->owed[session->owed_count++] = owed;
}

static bool queue(struct session *session, const struct query *query, struct params params)
{
    const char *values[PARAMS_LIMIT];
    int sizes[PARAMS_LIMIT];
    int formats[PARAMS_LIMIT];
    for (size_t i = 0; i < params.count; i++) {
        struct bytes bytes = param_wire(&params.list[i]);
        values[i] = bytes.data;
        sizes[i] = (int)bytes.size;
        formats[i] = 1;
    }
    int count = (int)params.count;
    /* In transaction mode a pooler may give each transaction another server session. */
    if (session->pooled || query->index < 0)
        return PQsendQueryParams(session->pg, query->text, count, NULL, values, sizes, formats, 1);
    if (!session->prepared[query->index]) {
        if (!PQsendPrepare(session->pg, query->name, query->text, count, NULL))
            return false;
        session->prepared[query->index] = true;
        owe(session, (struct owed){.query = query, .is_prepare = true});
    }
    return PQsendQueryPrepared(session->pg, query->name, count, values, sizes, formats, 1);
}

void session_send(struct session *session, const struct query *query, struct params params,
                  struct rows **out, struct fault *fault)
{
    if (session->broken)
        return;
    if (queue(session, query, params))
        owe(session, (struct owed){.query = query, .out = out});
    else
        lose(session, fault, DB_LOST, PQerrorMessage(session->pg));
}

/* libpq may take only a part of a TLS record. The rest waits in OpenSSL, where poll cannot see. */
static bool has_decrypted_input(const struct session *session)
{
    const SSL *tls = PQsslStruct(session->pg, "OpenSSL");
    return tls && SSL_pending(tls) > 0;
}

static bool await_socket(struct session *session, bool has_unsent, int64_t patience_ms,
                         struct fault *fault)
{
    struct pollfd socket = {PQsocket(session->pg), has_unsent ? POLLIN | POLLOUT : POLLIN, 0};
    int events = has_decrypted_input(session) ? 1 : poll(&socket, 1, (int)patience_ms);
    if (!events)
        return lose(session, fault, DB_DOWN, "the database did not answer in time");
    if ((events < 0 && errno != EINTR) || !PQconsumeInput(session->pg))
        return lose(session, fault, DB_LOST, PQerrorMessage(session->pg));
    return true;
}

/* Waits until PQgetResult will not block. The server is never asked to cancel: that would end a
 * wait for a synchronous standby, and show a commit that the standby lacks. */
static bool await_result(struct session *session, int64_t patience_ms, struct fault *fault)
{
    while (PQisBusy(session->pg)) {
        int unsent = PQflush(session->pg);
        if (unsent < 0)
            return lose(session, fault, DB_LOST, PQerrorMessage(session->pg));
        if (!PQisBusy(session->pg))
            break;
        if (!await_socket(session, unsent, patience_ms, fault))
            return false;
    }
    return true;
}

void session_push(struct session *session, int64_t patience_ms, struct fault *fault)
{
    for (int unsent; !session->broken && (unsent = PQflush(session->pg));)
        if (unsent < 0)
            lose(session, fault, DB_LOST, PQerrorMessage(session->pg));
        else
            await_socket(session, true, patience_ms, fault);
}

static enum db_failure failure_of(const char *state)
{
    if (!strcmp(state, "55P03") || !strcmp(state, "40P01") || !strcmp(state, "40001"))
        return DB_CONTENDED;
    /* 25006: this server has become a standby, and a new connection will find the primary. */
    if (!strncmp(state, "08", 2) || !strncmp(state, "57", 2) || !strcmp(state, "25006"))
        return DB_LOST;
    return DB_REFUSED;
}

/* Messages about data (classes 22 and 23) may quote it, so these get words of our own. */
static const char *cause_of(const char *state, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);
    if (constraint && strstr(constraint, "_retired_"))
        return "the sealing key has been retired; this process needs the current keyring";
    if (!strcmp(state, "22P05"))
        return "the database's encoding lacks a character of that text; UTF8 has them all";
    if (!strncmp(state, "22", 2) || !strncmp(state, "23", 2))
        message = constraint;
    return message ? message : "";
}

static void note_error(struct fault *fault, const struct query *query, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        state = "08006";
    if (failure_of(state) <= fault->failure)
        return;
    const char *cause = query == &sql_schema_version_check && !strcmp(state, "42P01")
                            ? "the tables are not of this program's schema version; after a "
                              "migration, run the newer semel"
                            : cause_of(state, result);
    auto_free char *reason = memory_format("%s: SQLSTATE %s %s", query->name, state, cause);
    fault_note(fault, failure_of(state), reason);
    snprintf(fault->state, sizeof fault->state, "%s", state);
}

static void on_notice(void *session, const PGresult *notice)
{
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *source = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    /* This warning has no SQLSTATE of its own, and its text is translated. */
    if (severity && !strcmp(severity, "WARNING") && source && !strcmp(source, "SyncRepWaitForLSN"))
        ((struct session *)session)->warned = true;
}

static bool changed_rows(PGresult *result)
{
    return strncmp(PQcmdStatus(result), "SELECT", 6) != 0 && *PQcmdTuples(result) > '0';
}

static bool collect(struct session *session, struct owed owed, int64_t patience_ms,
                    struct fault *fault)
{
    if (!await_result(session, patience_ms, fault))
        return false;
    PGresult *result = PQgetResult(session->pg);
    ExecStatusType status = PQresultStatus(result);
    bool succeeded = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    if (!succeeded && owed.is_prepare)
        session->prepared[owed.query->index] = false;
    if (!succeeded && status != PGRES_PIPELINE_ABORTED)
        note_error(fault, owed.query, result);
    if (succeeded && !owed.is_prepare && owed.query == &sql_commit &&
        strcmp(PQcmdStatus(result), "COMMIT") != 0)
        fault_note(fault, DB_REFUSED, "the transaction was rolled back");
    if (succeeded && !owed.is_prepare && changed_rows(result))
        session->has_written = true;
    if (succeeded && owed.out)
        *owed.out = (struct rows *)result;
    else
        PQclear(result);
    if (fault->failure >= DB_LOST)
        return lose(session, fault, DB_LOST, "");
    if (!await_result(session, patience_ms, fault))
        return false;
    PQclear(PQgetResult(session->pg));
    return true;
}

static bool round_trip(struct session *session, int64_t patience_ms, struct fault *fault)
{
    if (!PQpipelineSync(session->pg))
        return lose(session, fault, DB_LOST, PQerrorMessage(session->pg));
    for (size_t i = 0; i < session->owed_count; i++)
        if (!collect(session, session->owed[i], patience_ms, fault))
            return false;
    session->owed_count = 0;
    if (!await_result(session, patience_ms, fault))
        return false;
    PGresult *result = PQgetResult(session->pg);
    bool synced = PQresultStatus(result) == PGRES_PIPELINE_SYNC;
    PQclear(result);
    if (session->warned)
        return lose(session, fault, DB_LOST,
                    "the wait for a synchronous standby was cancelled, so it may lack the commit");
    return synced || lose(session, fault, DB_LOST, "the connection broke");
}

void session_sync(struct session *session, int64_t patience_ms, struct fault *fault)
{
    if (session->owed_count)
        round_trip(session, patience_ms, fault);
}

void session_tune(struct session *session, struct fault *fault)
{
    const struct settings *settings = session->settings;
    session_send(session, &sql_session_tune,
                 PARAMS(param_integer(session->sharded), param_integer(session->pooled),
                        param_text(*settings->schema ? settings->schema : NULL),
                        param_integer(settings->database_timeout_ms),
                        param_integer(DB_STALL_LIMIT_MS)),
                 NULL, fault);
}

static PGconn *connect_to_server(const char *url)
{
    /* The URL comes last, so it can override each of these. */
    const char *names[] = {"connect_timeout",
                           "target_session_attrs",
                           "fallback_application_name",
                           "client_encoding",
                           "keepalives_idle",
                           "keepalives_interval",
                           "keepalives_count",
                           "dbname",
                           NULL};
    const char *values[] = {"2", "read-write", "semel", "UTF8", "10", "2", "5", url, NULL};
    return PQconnectdbParams(names, values, 1);
}

/* PgBouncer greets each client as its server once greeted it, and libpq believes that. */
static bool was_greeted_as_primary(const struct session *session)
{
    const char *is_standby = PQparameterStatus(session->pg, "in_hot_standby");
    return is_standby && !strcmp(is_standby, "off");
}

static void probe(struct session *session, struct fault *fault)
{
    int64_t patience_ms = session->settings->database_timeout_ms;
    int64_t started = monotonic_ms();
    auto_rows found = NULL;
    session_send(session, &sql_session_as_login, NO_PARAMS, NULL, fault);
    session_send(session, &sql_session_probe, NO_PARAMS, &found, fault);
    session_sync(session, patience_ms, fault);
    if (fault->failure)
        return;
    session->round_trip_ms = monotonic_ms() - started;
    session->pooled = rows_integer(found, 0, PROBE_ROW_PID) != PQbackendPID(session->pg);
    session->sharded = rows_integer(found, 0, PROBE_ROW_IS_SHARDED);
    session->shows_log = rows_integer(found, 0, PROBE_ROW_SHOWS_LOG);
    if (rows_integer(found, 0, PROBE_ROW_IS_STANDBY) && was_greeted_as_primary(session))
        fault_note(fault, DB_DOWN,
                   "the pooler takes a standby for the primary; restart each pooler after a "
                   "failover");
    if (session->pooled || fault->failure)
        return;
    session->backend = (struct backend){rows_integer(found, 0, PROBE_ROW_PID),
                                        rows_integer(found, 0, PROBE_ROW_STARTED_US)};
    session_tune(session, fault);
    session_sync(session, patience_ms, fault);
}

struct session *session_open(const struct settings *settings, struct fault *fault)
{
    PQconninfoOption *parsed = PQconninfoParse(settings->database_url, NULL);
    PQconninfoFree(parsed);
    if (!parsed) {
        /* libpq's own message would quote the URL, password and all. */
        fault_note(fault, DB_DOWN, "the database URL is malformed");
        return NULL;
    }
    struct session *session = memory_new(sizeof *session);
    *session = (struct session){
        .pooled = true, .settings = settings, .pg = connect_to_server(settings->database_url)};
    struct fault own = {0};
    if (PQstatus(session->pg) != CONNECTION_OK || PQsetnonblocking(session->pg, 1) ||
        !PQenterPipelineMode(session->pg)) {
        fault_note(&own, DB_DOWN, PQerrorMessage(session->pg));
    } else {
        PQsetNoticeReceiver(session->pg, on_notice, session);
        probe(session, &own);
    }
    if (!own.failure)
        return session;
    fault_note(fault, DB_DOWN, own.reason);
    session_close(session);
    return NULL;
}

void session_close(struct session *session)
{
    PQfinish(session->pg);
    free(session->owed);
    free(session);
}

bool session_is_idle(const struct session *session)
{
    return !session->owed_count && PQtransactionStatus(session->pg) == PQTRANS_IDLE;
}

/* An idle connection has something to read only when the server is closing it. */
bool session_was_dropped(const struct session *session)
{
    return poll(&(struct pollfd){PQsocket(session->pg), POLLIN, 0}, 1, 0) > 0;
}

bool session_answers(struct session *session)
{
    return round_trip(session,
                      MIN(PING_PATIENCE_MS + PING_ROUND_TRIPS * session->round_trip_ms,
                          session->settings->database_timeout_ms),
                      &(struct fault){0});
}

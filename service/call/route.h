/* How a method or a door is reached over HTTP, and what it answers. The route table and the API
 * description are both made from these rows. */
#pragma once

#include "base/form.h"
#include "base/problem.h"

struct exchange;
struct method;

#define JSON_MEDIA "application/json"

enum body {
    BODY_NONE, /* The arguments are in the query. */
    BODY_JSON,
    BODY_OPTIONAL_JSON,
    BODY_FILE,   /* Held in memory. The arguments are in the query. */
    BODY_STREAM, /* Of any size, and spooled. */
};

/* The sections of the API description, in their order. */
enum topic {
    TOPIC_CLAIMS,
    TOPIC_RECORDS,
    TOPIC_MOVING_DATA,
    TOPIC_ACCESS,
    TOPIC_JMAP,
    TOPIC_MCP,
    TOPIC_OPERATIONS,
    TOPIC_COUNT,
};

/* An answer that can be expected. Several may have the same status. Errors in Semel's envelope go
 * without saying. */
struct answer_form {
    int status;
    const char *about;
    const struct form *form; /* Of the envelope's `data`. Without one, see `media`. */
    /* Changes to the example that the fields' own make up: a member that is null is removed. For a
     * body that is no JSON, its text. */
    const char *example;
    const char *media;             /* The media type, if the body is not in Semel's envelope. */
    const struct problem *problem; /* Instead of a form: it is this error. */
    bool may_be_null;
    bool has_version;   /* As an ETag. */
    bool may_be_replay; /* Goes without saying where the method takes a replay key. */
};

/* A list of answers, written in place. */
#define ANSWERS(...) ((const struct answer_form[]){__VA_ARGS__, {0}})

struct route {
    const char *name; /* The HTTP method and the path, in which {x} stands for one segment. */
    enum body body;

    /* For the API description. */
    const char *operation_id; /* Clients are generated from it, so it never changes. */
    enum topic topic;
    const char *summary;
    const char *about;   /* Optional, as are the rest. The scope goes without saying. */
    const char *example; /* Of the request, in the manner of an answer's. */
    const char *media;   /* Of a request that is no JSON. */

    /* For a route with a door of its own. The methods whose route has the same name describe its
     * requests and answers. Without any, it does so itself. */
    void (*door)(struct exchange *exchange);
    const struct form *request;
    const struct answer_form *answers;
    bool names_actor; /* It reads Semel-Actor. */

    void (*refuse_size)(struct exchange *exchange);
    bool open;            /* Needs no token. */
    bool beyond_cap;      /* Is answered on a connection beyond --max-connections too. */
    bool checks_origin;   /* A browser may call it only from a listed origin. */
    bool survives_outage; /* Takes a token that was valid when the database last answered. */

    /* Its calls may finish a claim, so it is call_start that applies the rate limit, to each call
     * by its own allowance. The door is spared only a request for which neither has room. */
    bool finishes_claims;

    /* Set by the route table, where there is no door. A door gives it for a method that is in no
     * table. */
    const struct method *method;
};

/* Jolokia's bulk protocol: a JSON array of requests in one POST, and an array with a response to
 * each. This module does no I/O. */
#ifndef AMQTOP_JOLOKIA_BULK_H
#define AMQTOP_JOLOKIA_BULK_H

#include "probes/base/error.h"
#include "probes/base/json.h"
#include "probes/base/json_out.h"

enum { BULK_CAPACITY = 10, MIB = 1024 * 1024 };

typedef struct {
    Number status;       /* as in HTTP */
    JsonSpan value;      /* points into the Bulk's reply */
    char error[320];     /* the agent's message */
    char error_type[80]; /* a Java class, or empty */
    size_t visited;      /* the MBeans that were visited as they arrived; `value` lacks them */
} JolokiaResponse;

/* Handles one MBean of a pattern read. If essential attributes are missing, it changes nothing and
 * returns false. */
typedef bool JmxVisit(void *context, const char *mbean, const cJSON *attributes);

typedef struct {
    JmxVisit *visit; /* NULL unless the request is from bulk_read_list() */
    void *context;
} ListVisitor;

/* A zeroed Bulk is empty. The owner calls bulk_free(). */
typedef struct Bulk {
    Arena *arena; /* NULL until bulk_arena() is called */
    JsonOut request;
    Buf reply;
    JolokiaResponse responses[BULK_CAPACITY];
    ListVisitor visitors[BULK_CAPACITY];
    size_t count;
    size_t unconsumed; /* the bytes that bulk_consume() last left */
    bool changes;      /* a request changes the broker, so the bulk is sent only once */
    long http_status;  /* of the reply; 0 until there is one */
} Bulk;

Arena *bulk_arena(Bulk *bulk); /* for the texts of requests; it lasts until bulk_free() */

/* Each of these adds a request, and gives the place where its response will be stored. */

/* `attributes` is two or more names, separated by spaces; the response for a single name has
 * another shape. An attribute that fails does not fail the others. `mbean` may be a pattern. */
const JolokiaResponse *bulk_read(Bulk *bulk, const char *mbean, const char *attributes);
const JolokiaResponse *bulk_read_one(Bulk *bulk, const char *mbean, const char *attribute);

/* Reads a pattern that may match so many MBeans that their text should not be held whole. Most are
 * visited as they arrive, and jmx_each() visits the rest. The response may still turn out to be a
 * failure, and the caller must then discard what was visited. */
const JolokiaResponse *bulk_read_list(Bulk *bulk, const char *pattern, const char *attributes,
                                      ListVisitor visitor);

/* Executes an operation that changes nothing. `path` selects a part of the result, or is NULL. */
const JolokiaResponse *bulk_query(Bulk *bulk, const char *mbean, const char *operation,
                                  Strings arguments, const char *path);

/* Only jolokia_write.c may use these two, which change the broker. */
const JolokiaResponse *bulk_exec(Bulk *bulk, const char *mbean, const char *operation,
                                 Strings arguments);
const JolokiaResponse *bulk_write(Bulk *bulk, const char *mbean, const char *attribute,
                                  const char *value);

const JolokiaResponse *bulk_search(Bulk *bulk, const char *pattern); /* lists at most one match */
const JolokiaResponse *bulk_version(Bulk *bulk);

/* Ends the array of requests, and gives its text, which is borrowed. */
const char *bulk_finish(Bulk *bulk);

/* An HttpRequest's `consume`, whose context is a Bulk. It visits the MBeans of a list that have
 * arrived, and removes them from `body`. What it does not understand is left for
 * bulk_parse_reply(). */
void bulk_consume(void *context, Buf *body);

/* Takes over `body`, and fills in the responses. False unless there is one for each request. */
bool bulk_parse_reply(Bulk *bulk, long http_status, Buf *body, Error *error);

void bulk_free(Bulk *bulk);

/* False unless the request succeeded. `what` names its subject in the error: "the queues". */
bool response_check(const JolokiaResponse *response, const char *what, Error *error);

/* Gives the value of a successful response, for cJSON_Delete(); otherwise NULL. */
cJSON *response_parse(const JolokiaResponse *response);

/* Parses one member of a pattern read's value, and visits it. False if either fails. */
bool mbean_visit(JsonSpan name, JsonSpan attributes, JmxVisit *visit, void *context);

bool response_no_mbean(const JolokiaResponse *response);        /* a read matched no MBean */
Tristate response_found_mbean(const JolokiaResponse *response); /* of a search */

#endif

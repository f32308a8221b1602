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
} JolokiaResponse;

/* A zeroed Bulk is empty. The owner calls bulk_free(). */
typedef struct Bulk {
    JsonOut request;
    Buf reply;
    JolokiaResponse responses[BULK_CAPACITY];
    size_t count;
    bool changes;     /* a request changes the broker, so the bulk is sent only once */
    long http_status; /* of the reply; 0 until there is one */
} Bulk;

/* Each of these adds a request, and gives the place where its response will be stored. */

/* `attributes` is two or more names, separated by spaces; the response for a single name has
 * another shape. An attribute that fails does not fail the others. `mbean` may be a pattern. */
const JolokiaResponse *bulk_read(Bulk *bulk, const char *mbean, const char *attributes);
const JolokiaResponse *bulk_read_one(Bulk *bulk, const char *mbean, const char *attribute);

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

/* Takes over `body`, and fills in the responses. False unless there is one for each request. */
bool bulk_parse_reply(Bulk *bulk, long http_status, Buf *body, Error *error);

void bulk_free(Bulk *bulk);

/* False unless the request succeeded. `what` names its subject in the error: "the queues". */
bool response_check(const JolokiaResponse *response, const char *what, Error *error);

/* Gives the value of a successful response, for cJSON_Delete(); otherwise NULL. */
cJSON *response_parse(const JolokiaResponse *response);

bool response_no_mbean(const JolokiaResponse *response);        /* a read matched no MBean */
Tristate response_found_mbean(const JolokiaResponse *response); /* of a search */

#endif

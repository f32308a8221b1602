/* Jolokia's protocol: several requests in one POST, and an answer to each. No I/O. */
#ifndef AMQTOP_JOLOKIA_BULK_H
#define AMQTOP_JOLOKIA_BULK_H

#include "probes/base/error.h"
#include "probes/base/json.h"
#include "probes/base/json_out.h"

enum { BULK_CAPACITY = 10, MIB = 1024 * 1024 };

typedef struct {
    Number status;       /* as in HTTP */
    JsonSpan value;      /* within the Bulk's reply */
    char error[320];     /* the agent's words */
    char error_type[80]; /* a Java class, or empty */
} JolokiaResponse;

/* Starts zeroed, and ends with bulk_free(). */
typedef struct Bulk {
    JsonOut request;
    Buf reply;
    JolokiaResponse answers[BULK_CAPACITY];
    size_t count;
    bool changes;     /* one of its requests does, so it is sent only once */
    long http_status; /* of the reply; 0 until there is one */
} Bulk;

/* Each adds a request, and gives the place where its answer will be. */

/* `attributes` are two or more names, with blanks between: the answer to one has another shape. An
 * attribute that fails leaves the rest standing. `mbean` may be a pattern. */
const JolokiaResponse *bulk_read(Bulk *bulk, const char *mbean, const char *attributes);
const JolokiaResponse *bulk_read_one(Bulk *bulk, const char *mbean, const char *attribute);

/* For operations that change nothing. `path` picks a part of the result, or is NULL. */
const JolokiaResponse *bulk_query(Bulk *bulk, const char *mbean, const char *operation,
                                  Strings arguments, const char *path);

/* These two are for jolokia_write.h alone. */
const JolokiaResponse *bulk_operate(Bulk *bulk, const char *mbean, const char *operation,
                                    Strings arguments);
const JolokiaResponse *bulk_write(Bulk *bulk, const char *mbean, const char *attribute,
                                  const char *value);

const JolokiaResponse *bulk_search(Bulk *bulk, const char *pattern); /* lists at most one match */
const JolokiaResponse *bulk_version(Bulk *bulk);

/* Ends the request, and gives its text, which is borrowed. */
const char *bulk_finish(Bulk *bulk);

/* Takes over `body`, and fills the answers. False if it does not answer the requests. */
bool bulk_take_reply(Bulk *bulk, long http_status, Buf *body, Error *error);

void bulk_free(Bulk *bulk);

/* `what` is the thing asked for, such as "the queues". */
bool response_check(const JolokiaResponse *answer, const char *what, Error *error);

/* The value of a good answer, for cJSON_Delete(); else NULL. */
cJSON *response_parse(const JolokiaResponse *answer);

bool response_no_mbean(
    const JolokiaResponse *answer); /* a read found none by that name or pattern */
Tristate response_found_mbean(const JolokiaResponse *answer); /* of a search */

#endif

/* Browses the head of a queue through JMX, which consumes nothing. A browse makes the broker page
 * messages into memory, so it runs only when the operator asks, and is never polled. */
#ifndef AMQTOP_JOLOKIA_BROWSE_H
#define AMQTOP_JOLOKIA_BROWSE_H

#include "probes/base/json.h"
#include "probes/jolokia/jolokia.h"

typedef struct {
    const Destination *queue;
    const char *selector; /* or NULL; the broker applies it to the one page that it shows */
    /* Gets the JMX fields of each message. Returning false stops with `error`. */
    bool (*visit)(void *context, const cJSON *fields, Error *error);
    void *context;

    bool lacks_bodies; /* output: they were too large, so the messages are also in no order */
} JmxBrowse;

bool jolokia_browse(Jolokia *jolokia, JmxBrowse *browse, Deadline deadline, Error *error);

/* Reads the JMSTimestamp of the first message, and no bodies. UNKNOWN if the queue is empty. */
bool jolokia_read_head_timestamp(Jolokia *jolokia, const Destination *queue, WallTime *sent_at,
                                 Deadline deadline, Error *error);

#endif

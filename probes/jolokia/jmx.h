/* JMX names and values, as Jolokia 1.x and 2.x write them. */
#ifndef AMQTOP_JOLOKIA_JMX_H
#define AMQTOP_JOLOKIA_JMX_H

#include "probes/jolokia/bulk.h"

/* Gives the value of one key in an ObjectName, whose keys come in any order; or NULL. */
char *jmx_name_part(Arena *arena, const char *mbean, const char *key);

/* Writes a name as ActiveMQ does in an ObjectName. The result has no wildcard and no separator. */
const char *jmx_encode_part(Arena *arena, const char *name);

/* Like json_get_text(), but also NULL where the agent has replaced the value with an error
 * message or with "[Object limit exceeded]". */
const char *jmx_text(const cJSON *attributes, const char *name);

/* Parses a date. UNKNOWN for any other value, and for the 0 of a message without a timestamp. */
WallTime jmx_time(const cJSON *value);

/* Sets the error for a value that the agent's limits have truncated. Always false. */
bool jmx_fail_truncated(const char *what, Error *error);

/* Whether the MBean was unregistered while these attributes were being read. */
bool jmx_was_unregistered(JsonSpan attributes);

/* Parses the attributes of a queue, which must include Name, for cJSON_Delete(). NULL if the
 * MBean is gone or now belongs to another queue: `a:b` and `a_b` share one MBean name. */
cJSON *jmx_queue_attributes(const JolokiaResponse *response, const char *queue, Error *error);

typedef struct {
    size_t parsed;
    size_t unreadable; /* not counting MBeans that were unregistered during the read */
} JmxCounts;

/* Visits the MBeans of a pattern read, parsing one at a time to save memory. A pattern that
 * matches nothing is a success. The counts include those that bulk_read_list() has visited. */
bool jmx_each(const JolokiaResponse *response, const char *what, JmxVisit *visit, void *context,
              JmxCounts *counts, Error *error);

#endif

/* JMX names and values, as Jolokia 1.x and 2.x write them. */
#ifndef AMQTOP_JOLOKIA_JMX_H
#define AMQTOP_JOLOKIA_JMX_H

#include "probes/jolokia/bulk.h"

/* One key's value in an ObjectName, whose keys come in any order; or NULL. */
char *jmx_name_part(Arena *arena, const char *mbean, const char *key);

/* Like json_get_text(), and NULL too where the agent put an error or a limit's mark in its place.
 */
const char *jmx_text(const cJSON *attributes, const char *name);

/* A date; UNKNOWN for anything else, and for the 0 of a message sent without one. */
WallTime jmx_time(const cJSON *value);

/* The error for a value that the agent's own limits have cut. Always false. */
bool jmx_fail_cut(const char *what, Error *error);

/* Whether the MBean was unregistered while these attributes of it were being read. */
bool jmx_went_away(JsonSpan attributes);

/* The attributes of a read of a queue's MBean, Name among them, for cJSON_Delete(). NULL if it is
 * gone or is now another queue's: `a:b` and `a_b` share one MBean name, and either may have it. */
cJSON *jmx_queue_attributes(const JolokiaResponse *answer, const char *queue, Error *error);

/* Takes one MBean of a pattern read; false if its attributes do not say what it is. */
typedef bool JmxVisit(void *context, const char *mbean, const cJSON *attributes);

typedef struct {
    size_t taken;
    size_t unreadable; /* those that went away as they were read are not counted */
} JmxTally;

/* Visits the MBeans of a pattern read, parsing one at a time. No match is success. */
bool jmx_each(const JolokiaResponse *answer, const char *what, JmxVisit *visit, void *context,
              JmxTally *tally, Error *error);

#endif

/* Finds the queues that suppressMBean hides. They are in no list and no pattern, and only the
 * broker's own queryQueues() counts them. It also names those that lost their MBean name to
 * another. */
#ifndef AMQTOP_JOLOKIA_HIDDEN_QUEUES_H
#define AMQTOP_JOLOKIA_HIDDEN_QUEUES_H

#include "probes/jolokia/jolokia.h"

/* Sets `hidden_queues`, `collisions` and `hidden_counted_at`, once the rows are sorted. A site may
 * log every operation, so the count is carried on from `previous` (or NULL) for some minutes. A
 * failure leaves it UNKNOWN, and is not the call's.
 */
void census_take(const JolokiaCall *call, const char *broker, Inventory *inventory,
                 const Inventory *previous);

size_t census_visible_queues(const Inventory *inventory);

/* Whether two queues would have one MBean name. */
bool queues_share_mbean_name(const char *name, const char *other);

#endif

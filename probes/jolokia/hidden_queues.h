/* Finds queues that have no MBean of their own. suppressMBean hides a queue from every list and
 * pattern, and only the broker's queryQueues() still counts it. A queue also has no MBean if
 * another queue has the same MBean name, as `a:b` and `a_b` do. */
#ifndef AMQTOP_JOLOKIA_HIDDEN_QUEUES_H
#define AMQTOP_JOLOKIA_HIDDEN_QUEUES_H

#include "probes/jolokia/jolokia.h"

/* Sets `hidden_queues`, `collisions` and `hidden_counted_at`; the rows must be sorted. `broker`
 * is the Broker MBean's name. A site may audit every JMX operation, so the result in `previous`
 * (which may be NULL) is reused for five minutes. A failure leaves the count UNKNOWN, and does
 * not fail `call`. */
void hidden_queues_count(const JolokiaCall *call, const char *broker, Inventory *inventory,
                         const Inventory *previous);

size_t visible_queue_count(const Inventory *inventory);

/* Whether two queues would have the same MBean name. */
bool queues_share_mbean_name(const char *name, const char *other);

#endif

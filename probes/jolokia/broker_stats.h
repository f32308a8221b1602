/* The poll of every second or two: the Broker MBean, and the JVM's identity and heap. */
#ifndef AMQTOP_JOLOKIA_BROKER_STATS_H
#define AMQTOP_JOLOKIA_BROKER_STATS_H

#include "probes/jolokia/jolokia.h"

/* `previous` is the last result for this broker, or NULL. It saves finding the MBean again, and
 * supplies `active_since`. */
const BrokerStats *jolokia_read_stats(Jolokia *jolokia, const BrokerStats *previous,
                                      Deadline deadline);

#endif

/* The poll of every few seconds: a broker's queues, topics, durable subscriptions and stores. */
#ifndef AMQTOP_JOLOKIA_INVENTORY_H
#define AMQTOP_JOLOKIA_INVENTORY_H

#include "probes/jolokia/jolokia.h"

/* Reads the broker that `stats` describes. Attributes beyond `detail` are copied from `previous`,
 * which may be NULL. If `previous` lacks them, or they are too old, all attributes are read. */
Inventory *jolokia_read_inventory(Jolokia *jolokia, const BrokerStats *stats, Detail detail,
                                  const Inventory *previous, Deadline deadline);

#endif

/* A thread that runs one probe of one broker repeatedly. */
#ifndef AMQTOP_WATCH_WORKER_H
#define AMQTOP_WATCH_WORKER_H

#include "probes/jolokia/broker_links.h"
#include "probes/jolokia/jolokia.h"
#include "probes/watch/observation_store.h"

typedef struct Worker Worker;

/* Gives NULL if the broker lacks the connection that the probe needs. Borrows the pointers. With
 * `once`, lists are read only once. */
Worker *worker_start(Probe probe, BrokerLinks *links, ObservationStore *observations,
                     const Wakeup *stop, bool once);

/* Joins and frees the worker. `stop` must have been signalled. Takes NULL. */
void worker_join(Worker *worker);

#endif

/* A thread that runs one probe of one broker repeatedly. */
#ifndef AMQTOP_WATCH_WORKER_H
#define AMQTOP_WATCH_WORKER_H

#include <stdatomic.h>

#include "probes/jolokia/jolokia.h"
#include "probes/watch/observation_store.h"

/* The connections to one broker, which its workers, jobs and actions share. */
typedef struct BrokerLinks {
    const BrokerConfig *config;
    size_t index;           /* of the broker in the pair */
    Ssh *ssh;               /* NULL unless `ssh` is configured */
    BrokerLogin *login;     /* NULL unless `jolokia` is configured */
    atomic_bool may_prompt; /* until the first SSH login is known to need no more prompts */
} BrokerLinks;

typedef struct Worker Worker;

/* Gives NULL if the broker lacks the connection that the probe needs. Borrows the pointers. With
 * `once`, lists are read only once. */
Worker *worker_start(Probe probe, BrokerLinks *links, ObservationStore *observations,
                     const Wakeup *stop, bool once);

/* Joins and frees the worker. `stop` must have been signalled. Takes NULL. */
void worker_join(Worker *worker);

#endif

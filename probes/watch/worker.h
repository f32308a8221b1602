/* One thread that runs one probe of one broker, again and again. */
#ifndef AMQTOP_WATCH_WORKER_H
#define AMQTOP_WATCH_WORKER_H

#include <stdatomic.h>

#include "probes/jolokia/jolokia.h"
#include "probes/watch/observation_store.h"

/* What the workers and jobs of one broker share. */
typedef struct BrokerLinks {
    const BrokerConfig *config;
    size_t index;
    Ssh *ssh;           /* NULL for Jolokia only */
    BrokerLogin *login; /* NULL for SSH only */
    atomic_bool may_prompt;
} BrokerLinks;

typedef struct Worker Worker;

/* NULL if the broker lacks the link for this probe. Borrows the pointers. With `once`, lists are
 * read only once. */
Worker *worker_start(Probe probe, BrokerLinks *links, ObservationStore *board, const Wakeup *stop,
                     bool once);

/* After `stop` has been rung. Takes NULL. */
void worker_join(Worker *worker);

#endif

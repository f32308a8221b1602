/* The end of the inventory probe: it reads the clients that a view, a command or a check needs. */
#ifndef AMQTOP_WATCH_CLIENT_PROBE_H
#define AMQTOP_WATCH_CLIENT_PROBE_H

#include "probes/jolokia/jolokia.h"
#include "probes/watch/observation_store.h"

/* Sets `closing` and `clients` of an inventory that has just been read, and is not shared yet.
 * `observed` has the broker's stats and its previous inventory. `once` is as in WatchOptions.
 * Gives the time that the broker took to answer. */
Millis client_probe_run(Jolokia *jolokia, ObservationStore *observations,
                        const Observations *observed, Inventory *inventory, bool once,
                        const Wakeup *stop);

#endif

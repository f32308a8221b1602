/* Builds the catalog: one list each of the pair's destinations, subscriptions and stores, from
 * whichever broker has the best figures. */
#ifndef AMQTOP_CHECKS_CATALOG_H
#define AMQTOP_CHECKS_CATALOG_H

#include "probes/model/observations.h"

/* Gives `snapshot` its catalog. Reuses `previous`, which may be NULL, if its sources have not
 * changed. Clears `settled` while a list is still awaited. */
void catalog_attach(Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                    const Catalog *previous);

#endif

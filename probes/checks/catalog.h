/* Picks whose lists describe the pair, and joins them. Pure, like judge.h. */
#ifndef AMQTOP_CHECKS_CATALOG_H
#define AMQTOP_CHECKS_CATALOG_H

#include "probes/model/observations.h"

/* Gives `snapshot` its catalog: `previous` (which may be NULL) if nothing in it would change. The
 * snapshot stays `settled` only if no list is still awaited. */
void catalog_attach(Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                    const Catalog *previous);

#endif

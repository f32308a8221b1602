/* The broker's connectors, network bridges and scheduler. */
#ifndef AMQTOP_JOLOKIA_SERVICES_H
#define AMQTOP_JOLOKIA_SERVICES_H

#include "probes/jolokia/jolokia.h"

/* Lists, in `arena`, the MBeans of the broker's transport connectors and network connectors. */
bool jolokia_list_connectors(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                             Strings *mbeans, Deadline deadline, Error *error);

/* Appends to `bridges`, in `arena`, a description of everything that may forward a consumer's
 * demand to another broker: a network connector, the far end of a duplex connector, or a bridge
 * from another broker. */
bool jolokia_read_bridges(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                          Strings *bridges, Deadline deadline, Error *error);

/* Sets `*due` to the time of the next scheduled job, as the broker formats it, in `arena`. Sets
 * it to NULL if no job is pending. */
bool jolokia_read_next_job(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                           const char **due, Deadline deadline, Error *error);

/* Fills in the scheduler's part of an inventory that has just been read. Counting the jobs makes
 * the broker load them all, so that is done seldom, and only if the scheduler's journals
 * (`stored_bytes`) are small. `previous` may be NULL. A failure leaves the values unknown. */
void jolokia_read_jobs(Jolokia *jolokia, const BrokerStats *stats, Number stored_bytes,
                       const Inventory *previous, Inventory *inventory, Deadline deadline);

#endif

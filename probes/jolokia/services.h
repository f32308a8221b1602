/* The broker's network bridges and its scheduler. */
#ifndef AMQTOP_JOLOKIA_SERVICES_H
#define AMQTOP_JOLOKIA_SERVICES_H

#include "probes/jolokia/jolokia.h"

/* Lists, in `arena`, the MBeans of the broker's transport connectors and network connectors. */
bool jolokia_list_connectors(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                             Strings *mbeans, Deadline deadline, Error *error);

/* Names, in `arena`, whatever may turn a consumer here into demand on another broker: a network
 * connector, the far end of a duplex one, or a bridge that another broker has made to this one. */
bool jolokia_read_bridges(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                          Strings *bridges, Deadline deadline, Error *error);

/* When the next scheduled job is due, by the broker's clock and in its words, in `arena`; or NULL
 * if no job is pending. */
bool jolokia_read_next_job(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                           const char **due, Deadline deadline, Error *error);

/* Fills in the scheduler's part of an inventory that has just been read. `stored_bytes` is the size
 * of the scheduler's journals, and so the most that a count can make the broker load. The jobs are
 * counted only where that is little, and seldom; `previous` may be NULL. It cannot fail. */
void jolokia_read_jobs(Jolokia *jolokia, const BrokerStats *stats, Number stored_bytes,
                       const Inventory *previous, Inventory *inventory, Deadline deadline);

#endif

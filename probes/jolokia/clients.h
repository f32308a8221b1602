/* Reads who is connected to an active broker. A broker may have thousands of clients, so nothing
 * here is polled unless a view, a command or a suspicion needs it. */
#ifndef AMQTOP_JOLOKIA_CLIENTS_H
#define AMQTOP_JOLOKIA_CLIENTS_H

#include "probes/jolokia/jolokia.h"
#include "probes/model/clients.h"

/* Reads what `scope` asks for, and copies the scope. Rates and sightings continue from `previous`,
 * which is a reading of the same run of the broker, or NULL.
 *
 * Offline durable subscriptions are left out. So are the consumer of temporary-destination
 * advisories that every OpenWire connection has, and anonymous producers that have sent nothing. */
const Clients *jolokia_read_clients(Jolokia *jolokia, const BrokerStats *stats, ClientScope scope,
                                    const Clients *previous, Deadline deadline);

#endif

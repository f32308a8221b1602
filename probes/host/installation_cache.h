/* Remembers where a running broker was found, for the day when it does not run.
 *
 * The file is only a hint: one that cannot be written or read costs a search of the host. */
#ifndef AMQTOP_HOST_INSTALLATION_CACHE_H
#define AMQTOP_HOST_INSTALLATION_CACHE_H

#include "probes/host/launch.h"
#include "probes/model/host.h"

/* `table` shows the broker running. */
void installation_cache_save(const char *pair, const BrokerConfig *broker,
                             const ProcessTable *table);

/* False if nothing is remembered of the broker at this SSH destination. */
bool installation_cache_load(Arena *arena, const char *pair, const BrokerConfig *broker,
                             Launch *launch);

#endif

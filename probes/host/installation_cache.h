/* Saves where a running broker was found, for when it no longer runs. The file is only a hint: if
 * it cannot be written or read, amqtop searches the host instead. */
#ifndef AMQTOP_HOST_INSTALLATION_CACHE_H
#define AMQTOP_HOST_INSTALLATION_CACHE_H

#include "probes/host/launch.h"
#include "probes/model/host.h"

/* `table` shows the broker running. */
void installation_cache_save(const char *pair, const BrokerConfig *broker,
                             const ProcessTable *table);

/* False if nothing was saved for the broker at this SSH destination. `launch` is in `arena`. */
bool installation_cache_load(Arena *arena, const char *pair, const BrokerConfig *broker,
                             Launch *launch);

#endif

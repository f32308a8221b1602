/* Decides which of a host's processes are the broker that the config means. */
#ifndef AMQTOP_HOST_CHOOSE_BROKER_H
#define AMQTOP_HOST_CHOOSE_BROKER_H

#include "probes/model/host.h"

/* Once the processes have their identities: marks the broker's own, and sets `own`, `changed_at`,
 * and either `installation` or `ambiguity` if any broker runs that could be meant. */
void choose_broker(ProcessTable *table, const BrokerConfig *config, const ProcessTable *previous);

/* Sets `store` and `log`. */
void choose_paths(ProcessTable *table, const BrokerConfig *config);

#endif

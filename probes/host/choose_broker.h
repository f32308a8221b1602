/* Decides which of a host's processes are the broker that the config means. */
#ifndef AMQTOP_HOST_CHOOSE_BROKER_H
#define AMQTOP_HOST_CHOOSE_BROKER_H

#include "probes/model/host.h"

/* Call this once the processes have their identities. It sets `own` in each process of this broker,
 * and the table's `own`, `changed_at` and `opening_since`. If a broker runs that the config could
 * mean, it also sets either `installation` or `ambiguity`. */
void choose_broker(ProcessTable *table, const BrokerConfig *config, const ProcessTable *previous);

/* Sets the table's `store` and `log`: from the config, else the process, else the installation. */
void choose_paths(ProcessTable *table, const BrokerConfig *config);

#endif

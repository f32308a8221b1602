/* What an operator can do about a damaged store. */
#ifndef AMQTOP_CHECKS_RECOVERY_RECOVERY_OPTIONS_H
#define AMQTOP_CHECKS_RECOVERY_RECOVERY_OPTIONS_H

#include "probes/model/observations.h"

/* Sets the recovery options of each diagnosis that blames the store, from the least loss to the
 * most. The snapshot must have its verdict. A later call replaces the options. */
void recovery_options_update(const PairConfig *pair, Snapshot *snapshot,
                             const Observations observed[PAIR_SIZE]);

#endif

/* Explains why a broker is down, has failed to start or has restarted, and what to do next. */
#ifndef AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H
#define AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H

#include "probes/checks/recovery/runs.h"

/* Sets `diagnosis`, and may extend or replace the reason in `why`. Sets `failed_opening` to the
 * last run if that run never became active, and ended during a replay or because the store is
 * damaged. */
void diagnosis_judge(BrokerFacts *facts, BrokerRun *failed_opening);

/* Says so of each broker that is down because an action stopped it, which no log can show. The
 * snapshot must have its timeline. */
void diagnosis_note_stops_by_actions(Snapshot *snapshot);

/* Sets the recovery options of each diagnosis that blames the store, from the least loss to the
 * most. The snapshot must have its verdict. A later call replaces the options. */
void recovery_options_update(const PairConfig *pair, Snapshot *snapshot,
                             const Observations observed[PAIR_SIZE]);

#endif

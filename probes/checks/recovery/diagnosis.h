/* Explains why a broker is down, has failed to start or has restarted. */
#ifndef AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H
#define AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H

#include "probes/checks/recovery/exit_cause.h"

/* Sets `diagnosis`, and may extend or replace the reason in `why`. Sets `failed_opening` to the
 * last run if that run never became active, and ended during a replay or because the store is
 * damaged. */
void diagnosis_judge(BrokerFacts *facts, BrokerRun *failed_opening);

/* The cause of the diagnosis if that is damage to the store, or else CAUSES. */
ExitCause diagnosis_store_damage(const Diagnosis *diagnosis);

#endif

/* Why a broker is down, has failed, or started again. */
#ifndef AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H
#define AMQTOP_CHECKS_RECOVERY_DIAGNOSIS_H

#include "probes/checks/recovery/runs.h"

/* Sets the diagnosis, and adds to the role's reason. If the last run ended for its store's sake or
 * in a replay, before it served, `failed_opening` is set to it. */
void diagnosis_judge(BrokerFacts *c, const BrokerFacts *peer, BrokerRun *failed_opening);

#endif

/* Whether a broker's opening of the store advances, has stalled or has failed. */
#ifndef AMQTOP_CHECKS_RECOVERY_RECOVERY_H
#define AMQTOP_CHECKS_RECOVERY_RECOVERY_H

#include "probes/checks/roles/broker_facts.h"

/* Once both roles are judged: sets the recovery and the diagnosis, and adds to the role's reason.
 */
void recovery_judge(BrokerFacts *c, const BrokerFacts *peer, Millis stall_after);

#endif

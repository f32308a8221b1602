/* What an operator can do about a damaged store. */
#ifndef AMQTOP_CHECKS_RECOVERY_RECOVERY_OPTIONS_H
#define AMQTOP_CHECKS_RECOVERY_RECOVERY_OPTIONS_H

#include "probes/checks/recovery/exit_cause.h"

/* Adds those that fit the cause, which is the store, from least loss to most. */
void recovery_options_list(Diagnosis *diagnosis, const BrokerFacts *facts, const BrokerFacts *peer,
                           ExitCause cause);

#endif

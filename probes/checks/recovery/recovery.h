/* This directory explains a broker that is not ready: how far its store recovery has come, or why
 * it exited.
 *
 * runs.c splits the broker's log into runs, one for each start. For a broker that is opening the
 * store, recovery.c estimates the percentage and the time left, and decides whether the recovery
 * has stalled. For a broker that is down or has restarted, diagnosis.c finds out why the last run
 * ended, detects crash loops, and lists what the operator can do about a damaged store. */
#ifndef AMQTOP_CHECKS_RECOVERY_RECOVERY_H
#define AMQTOP_CHECKS_RECOVERY_RECOVERY_H

#include "probes/checks/roles/broker_facts.h"

/* Needs the role. Sets `recovery` and `diagnosis`, and may extend or replace `why`. */
void recovery_judge(BrokerFacts *facts, Millis stall_after);

#endif

/* The step that starts a broker, and follows it until it is active or waits for the lock.
 *
 * The step shows the progress of a store recovery, and waits for as long as the recovery advances.
 * It fails on a failed start, a crash loop, a stalled recovery or a new split-brain. The functions
 * follow the rules in control.h. */
#ifndef AMQTOP_ACTIONS_BROKERS_STEP_START_H
#define AMQTOP_ACTIONS_BROKERS_STEP_START_H

#include "actions/brokers/control.h"

/* Adds the steps "release:NAME" and "start:NAME". `wanted` is ROLE_ACTIVE or ROLE_STANDBY, or
 * ROLE_UNKNOWN to accept either. */
bool plan_broker_start(Task *task, size_t broker, Role wanted);

/* Returns the start step instead of adding it, for an action that also runs it unplanned. */
bool make_start_step(Task *task, size_t broker, Role wanted, Step *step);

/* Shows the broker's state under the running step. Returns true if a recovery is advancing. */
bool show_start_progress(Task *task, const Broker *broker);

#endif

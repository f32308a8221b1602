/* The step that stops a broker.
 *
 * The step runs the broker's stop command or sends SIGTERM, and waits for the processes to exit. If
 * they do not exit in time, it asks the operator, or needs --kill, before it sends SIGKILL. A
 * process is identified by boot id, pid and start time, so a reused pid is never signalled.
 *
 * Each function adds one step to the plan, under the rules in control.h. */
#ifndef AMQTOP_ACTIONS_BROKERS_STEP_STOP_H
#define AMQTOP_ACTIONS_BROKERS_STEP_STOP_H

#include "actions/brokers/control.h"

enum { STAYS_DOWN_WATCH = 3 * SECOND };

/* Step "stop:NAME" stops every process of the broker. It then checks for `watch`, by default
 * STAYS_DOWN_WATCH, that the broker stays down and holds no lock. A `watch` of 0 skips that. */
bool plan_broker_stop(Task *task, size_t broker);
bool plan_broker_stop_watched(Task *task, size_t broker, Millis watch);

/* Step "stop:NAME" for a broker whose store does not respond. It sends SIGKILL at once, and the
 * plan asks for that. The step succeeds even if the killed process still waits in the kernel,
 * because such a process runs no more of its own code. */
bool plan_broker_kill(Task *task, size_t broker);

/* Step "stop:NAME:PID" stops one process on the broker's host by signals, and no other. */
bool plan_process_stop(Task *task, size_t broker, Number pid);

#endif

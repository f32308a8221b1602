/* Splits a broker's log into runs. A run lasts from one start of the broker to the next, in a new
 * JVM or in the same one. */
#ifndef AMQTOP_CHECKS_RECOVERY_RUNS_H
#define AMQTOP_CHECKS_RECOVERY_RUNS_H

#include "probes/checks/roles/broker_facts.h"

/* A borrowed slice of a host's events, which may include the kernel's. */
typedef struct {
    const Event *items;
    size_t count;
} BrokerRun;

/* All of the log's events, even from a stale reading: a logged line stays true. */
BrokerRun runs_all(const BrokerFacts *facts);

/* Removes the last run from `rest`, and returns it. The result is empty if there is no run. */
BrokerRun runs_take_last(BrokerRun *rest);

/* The run of the broker's current process. Empty without a process that has logged something. */
BrokerRun runs_current(const BrokerFacts *facts);

/* Each returns NULL if the run has no such event. */
const Event *run_first(BrokerRun run, EventKind kind);
const Event *run_last(BrokerRun run, EventKind kind);
const Event *run_last_line(BrokerRun run); /* ignores the kernel's events */

/* The first line of a journal replay that has not ended, or NULL. */
const Event *run_unfinished_replay(BrokerRun run);

/* Whether a replay begins with a journal file's first record, as a rebuild of the index does. */
bool replay_is_rebuild(const Event *began);

/* Whether the event's line or its cause contains `words`. */
bool event_contains(const Event *event, const char *words);

#endif

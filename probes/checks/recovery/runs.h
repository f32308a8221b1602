/* A broker's log, cut into runs: each from one boot to the next, in a new JVM or the same. */
#ifndef AMQTOP_CHECKS_RECOVERY_RUNS_H
#define AMQTOP_CHECKS_RECOVERY_RUNS_H

#include "probes/checks/roles/broker_facts.h"

/* A stretch of a host's events, which may have the kernel's among them. */
typedef struct {
    const Event *items;
    size_t count;
} BrokerRun;

/* All that the log has, even if it is stale: a line stays true while the mount hangs. */
BrokerRun runs_all(const BrokerFacts *c);

/* Takes the last run off `rest`. It is empty if there is none. */
BrokerRun runs_take_last(BrokerRun *rest);

/* The run that the broker's process is in; empty if there is none, or it has logged nothing. */
BrokerRun runs_current(const BrokerFacts *c);

/* Each gives NULL if there is none. */
const Event *run_first(BrokerRun run, EventKind kind);
const Event *run_last(BrokerRun run, EventKind kind);
const Event *run_last_line(BrokerRun run); /* of the broker's own log */

/* The beginning of a replay that has not ended, or NULL. */
const Event *run_open_replay(BrokerRun run);

/* Whether a replay begins with a journal file's first record, as a rebuild of the index does. */
bool replay_is_rebuild(const Event *began);

/* Whether the event's line, or its cause, has `words` in it. */
bool event_says(const Event *event, const char *words);

#endif

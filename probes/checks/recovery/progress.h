/* How far a broker has come in opening its store: its open files and its log, against the sizes of
 * the journal files. */
#ifndef AMQTOP_CHECKS_RECOVERY_PROGRESS_H
#define AMQTOP_CHECKS_RECOVERY_PROGRESS_H

#include "probes/checks/recovery/runs.h"

/* Fills in all of a blank `recovery` but its state. `run` is the broker's current one. */
void progress_measure(Recovery *recovery, const BrokerFacts *c, BrokerRun run);

/* How many stores the run has begun to open, by its log. */
Number progress_stores_begun(BrokerRun run);

#endif

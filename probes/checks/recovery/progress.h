/* Estimates how far a broker has come in opening its store.
 *
 * KahaDB replays its journal files in order, so the position in the journal gives the progress. The
 * best source is /proc: the journal file that the JVM has open, and the offset in that file. If
 * /proc/PID/fd is not readable, the log gives a position once in 100,000 records.
 *
 * For example, the journal is db-2.log (30 MiB), db-9.log (30 MiB) and db-10.log (40 MiB). The
 * replay began at the start of db-2.log, and the JVM is 10 MiB into db-9.log. Then 40 of 100 MiB
 * are done. A replay that began at db-9.log would have done 10 of 70 MiB. With mKahaDB, stores that
 * are already open add to the bytes done, and stores that still lack an index add to the bytes
 * left. */
#ifndef AMQTOP_CHECKS_RECOVERY_PROGRESS_H
#define AMQTOP_CHECKS_RECOVERY_PROGRESS_H

#include "probes/checks/recovery/runs.h"

/* Fills in a new `recovery`, except for its state and elapsed time. `run` is the broker's current
 * run. */
void progress_measure(Recovery *recovery, const BrokerFacts *facts, BrokerRun run);

/* How many stores the broker has begun to open in this run, according to its log. */
Number progress_stores_begun(BrokerRun run);

#endif

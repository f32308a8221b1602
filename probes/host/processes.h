/* The poll of /proc: the JVMs that look like brokers, their open files, locks and ports, and the
 * I/O counters of the store's filesystem. */
#ifndef AMQTOP_HOST_PROCESSES_H
#define AMQTOP_HOST_PROCESSES_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

/* A new shared value, which the caller completes: no process has its `id` yet. `previous` is the
 * last table, and `store_path` is any path on the store's filesystem. Either may be NULL. */
ProcessTable *processes_read(Remote *remote, const ProcessTable *previous, const char *store_path,
                             Deadline deadline);

/* The same, from the script's output. */
void processes_parse(ProcessTable *table, char *output, const ProcessTable *previous);

/* The same process in `table`; NULL if it is not there, or if `table` is NULL. */
const Process *processes_find(const ProcessTable *table, const Process *process);

#endif

/* The poll of /proc: which JVMs look like brokers, and what each one holds. */
#ifndef AMQTOP_HOST_PROCESSES_H
#define AMQTOP_HOST_PROCESSES_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

/* A new shared value, which the caller finishes: no process has its `id` yet. `previous` is the
 * last table, and `place` a path on the filesystem whose I/O is counted; either may be NULL. */
ProcessTable *processes_read(Remote *remote, const ProcessTable *previous, const char *place,
                             Deadline deadline);

/* The same, from the script's output. */
void processes_parse(ProcessTable *table, char *output, const ProcessTable *previous);

/* What `process` was in `table`, which may be NULL; or NULL. */
const Process *processes_find(const ProcessTable *table, const Process *process);

#endif

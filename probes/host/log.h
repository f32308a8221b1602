/* Reads the end of a broker's log. The log may be on the store's mount, and so may hang. */
#ifndef AMQTOP_HOST_LOG_H
#define AMQTOP_HOST_LOG_H

#include "probes/host/remote.h"
#include "probes/model/host.h"
#include "probes/model/log.h"

/* A shared value for the caller, never NULL. `table` names a log; `previous` may be NULL. */
const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline);

/* Adds the script's output to a new LogTail. */
void log_parse(LogTail *log, char *output);

#endif

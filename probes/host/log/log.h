/* Reads what is new in a broker's log and in its kernel's. The log may be on the store's mount,
 * and so may hang. */
#ifndef AMQTOP_HOST_LOG_LOG_H
#define AMQTOP_HOST_LOG_LOG_H

#include "probes/host/remote.h"
#include "probes/model/host.h"
#include "probes/model/log.h"

/* A shared value for the caller, never NULL. `table` names a log; `previous` may be NULL. */
const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline);

/* The script, and its arguments for reading on from where `log` ends. */
extern const Script LOG_SCRIPT;
Strings log_arguments(Arena *arena, const LogTail *log, const ProcessTable *table,
                      const char *time_limit);

/* Adds the script's output to a new LogTail. */
void log_parse(LogTail *log, const ProcessTable *table, char *output);

#endif

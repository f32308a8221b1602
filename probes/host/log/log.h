/* probes/host/log reads a broker's log, and the kernel's, into events and the broker's current
 * phase. The log may be on the store's mount, so a read may hang.
 *
 * Each poll reads only what is new. On the host, log.sh keeps the lines that contain the words of a
 * known message (log_lines.h). Here, each line is split into its time, level and message
 * (log_layout.h), the lines are grouped with their stack traces (log_records.h), the times are
 * converted to the host's clock (log_clock.h), and the events are added to what was read before
 * (log_state.h). log_search.h finds the log in the first place, and log_system.h reads the
 * kernel's.
 *
 * This module also decides the log's coverage: whether the absence of a line proves anything. */
#ifndef AMQTOP_HOST_LOG_LOG_H
#define AMQTOP_HOST_LOG_LOG_H

#include "probes/host/remote.h"
#include "probes/model/host.h"
#include "probes/model/log.h"

/* A shared value for the caller, never NULL. `table` names a log; `previous` may be NULL. */
const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline);

/* The script, and its arguments for resuming where `log` ends. */
extern const Script LOG_SCRIPT;
Strings log_arguments(Arena *arena, const LogTail *log, const ProcessTable *table,
                      const char *time_limit);

/* Adds the script's output to a new LogTail. */
void log_parse(LogTail *log, const ProcessTable *table, char *output);

#endif

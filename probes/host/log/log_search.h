/* Finds which of a broker's open files is its log, by their contents. */
#ifndef AMQTOP_HOST_LOG_LOG_SEARCH_H
#define AMQTOP_HOST_LOG_LOG_SEARCH_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

#define JOURNALD "journald:" /* followed by a unit, in place of a path */

/* What is kept from poll to poll. Zeroed before the first; the owner frees `found`. */
typedef struct {
    char *found;             /* a path or journald:UNIT; or NULL */
    Number pid, start_ticks; /* of the process that was searched; or 0 */
    Millis next_at, pause;   /* `next_at` is INT64_MAX once no better log could turn up */
} LogSearch;

/* Sets the log of `table` and of its own process to the best one found, which stays in use after
 * the process has gone. True if that log has changed. The host is searched when the process
 * changes, and then at growing intervals for as long as the result is uncertain. */
bool log_search(LogSearch *search, Remote *remote, ProcessTable *table, const Wakeup *cancel);

/* The systemd unit that starts the broker, or that its log is named after; or NULL. Borrowed. */
const char *log_unit_of(const ProcessTable *table);

#endif

/* Finds which of the files that a broker has open is its log, by what they hold. */
#ifndef AMQTOP_HOST_LOG_LOG_SEARCH_H
#define AMQTOP_HOST_LOG_LOG_SEARCH_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

#define JOURNALD "journald:" /* and a unit, in place of a path */

/* What is kept from poll to poll. Zeroed before the first; the owner frees `found`. */
typedef struct {
    char *found;             /* a path or journald:UNIT; or NULL */
    Number pid, start_ticks; /* of the process that it was found for; 0 with none */
    Millis next_at, pause;   /* `next_at` is INT64_MAX once no better log could turn up */
} LogSearch;

/* Sets the log of `table` and of its own process, if there is a better one than `table->log`. That
 * stands after the process is gone. Gives true if it is news. The host is asked only when the
 * process changes, and ever more rarely while the answer is in doubt. */
bool log_search(LogSearch *search, Remote *remote, ProcessTable *table, const Wakeup *cancel);

/* The systemd unit that starts the broker, or that its log is named after; or NULL. Borrowed. */
const char *log_unit_of(const ProcessTable *table);

#endif

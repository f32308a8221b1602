/* Watches a broker's locker through /proc: the thread that tries for the lock, those that renew it,
 * and the connections to its database. It remembers, also between runs, which process was proved
 * to wait. */
#ifndef AMQTOP_HOST_LOCKER_H
#define AMQTOP_HOST_LOCKER_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

typedef struct LockerWatch LockerWatch;

/* Does no I/O, and borrows its arguments. One thread uses a LockerWatch. */
LockerWatch *locker_watch_new(const char *pair, const BrokerConfig *broker);
void locker_watch_free(LockerWatch *watch); /* takes NULL */

/* Sets the table's `locker`, after a new look at its own process if one is due. */
void locker_watch_poll(LockerWatch *watch, Remote *remote, ProcessTable *table, Deadline deadline);

/* The same, from the script's output. With NULL it only carries the last look on. */
void locker_watch_parse(LockerWatch *watch, ProcessTable *table, char *output);

/* What was concluded from the last table: YES if its process is proved to wait for the lock, and NO
 * if it has got past the lock. */
void locker_watch_set_waiting(LockerWatch *watch, Tristate waits);

#endif

/* Watches a broker's locker through /proc: the thread that tries for the lock, the threads that
 * renew it, and the connections to its database. The watch remembers which process was proved to
 * wait for the lock, also between runs of amqtop. */
#ifndef AMQTOP_HOST_LOCKER_H
#define AMQTOP_HOST_LOCKER_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

typedef struct LockerWatch LockerWatch;

/* Does no I/O, and borrows its arguments. One thread uses a LockerWatch. */
LockerWatch *locker_watch_new(const char *pair, const BrokerConfig *broker);
void locker_watch_free(LockerWatch *watch); /* takes NULL */

/* Sets the table's `locker`. The script runs on the table's own process only if a poll is due. */
void locker_watch_poll(LockerWatch *watch, Remote *remote, ProcessTable *table, Deadline deadline);

/* The same, from the script's output. With NULL, the result of the last poll is carried over. */
void locker_watch_parse(LockerWatch *watch, ProcessTable *table, char *output);

/* Passes in what the checks concluded from the last table: YES if its process is proved to wait for
 * the lock, and NO if the process has got past the lock. */
void locker_watch_set_waiting(LockerWatch *watch, Tristate waits);

#endif

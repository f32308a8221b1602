/* probes/host reads a broker's host over SSH: its processes, its installation, its log and its
 * store. Nothing is installed there. Each probe is a shell script in scripts/, which is compiled in
 * and run through a Remote (remote.h), and a parser that turns the script's output into a value of
 * probes/model. Only remote_exec_write.h can change a host.
 *
 * This header is the main poll. It lists the JVMs (processes.h), finds out which are brokers
 * (identity.h), and picks the one that the config means (choose_broker.h). If that broker is not
 * running, the poll finds its installation instead (installation_cache.h, installation_search.h).
 *
 * The mount under a store may hang, and so does any process that touches it. The poll of /proc
 * therefore has a shell of its own, which never touches the mount. The store (store_sample.h,
 * store_listing.h) and the log (log/log.h) are read by other threads, through other shells. */
#ifndef AMQTOP_HOST_HOST_H
#define AMQTOP_HOST_HOST_H

#include "probes/link/ssh.h"
#include "probes/model/host.h"

typedef struct Host Host;

/* Does no I/O, and borrows its arguments. One thread uses a Host. */
Host *host_new(const char *pair, const BrokerConfig *config, Ssh *ssh);
void host_free(Host *host); /* takes NULL */

/* Tells the poll where the store's filesystem is mounted, since /proc alone cannot follow a
 * symbolic link. `point` is copied, and may be NULL. */
void host_set_mount_point(Host *host, const char *point);

/* Passes the conclusion from the last table on to locker_watch_set_waiting(). */
void host_set_waiting(Host *host, Tristate waits);

/* A shared value for the caller, never NULL. */
const ProcessTable *host_read(Host *host, const Wakeup *cancel);

#endif

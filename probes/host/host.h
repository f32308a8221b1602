/* Looks at a broker's host: finds the broker among its processes, or else its installation. */
#ifndef AMQTOP_HOST_HOST_H
#define AMQTOP_HOST_HOST_H

#include "probes/link/ssh.h"
#include "probes/model/host.h"

typedef struct Host Host;

/* Does no I/O, and borrows its arguments. One thread uses a Host. */
Host *host_new(const char *pair, const BrokerConfig *config, Ssh *ssh);
void host_free(Host *host); /* takes NULL */

/* Where the store's filesystem is mounted, or NULL: /proc alone cannot follow a symbolic link. */
void host_set_mount_point(Host *host, const char *point);

/* What was concluded from the last table, as in a Broker's `waits`. A proof is remembered. */
void host_set_waiting(Host *host, Tristate waits);

/* A shared value for the caller, never NULL. */
const ProcessTable *host_read(Host *host, const Wakeup *cancel);

#endif

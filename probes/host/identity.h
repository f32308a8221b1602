/* Finds out, once for each process, who runs it and whether it is a broker. */
#ifndef AMQTOP_HOST_IDENTITY_H
#define AMQTOP_HOST_IDENTITY_H

#include "probes/host/installation.h"
#include "probes/host/pid_history.h"
#include "probes/model/host.h"

/* A shared value for the caller. NULL if the process has gone, or with `error` set. /proc is read
 * through `proc`, and the installation through `query`. */
const ProcessIdentity *identity_read(Remote *proc, const HostQuery *query, const Process *process,
                                     ProcessStart earlier, Error *error);

#endif

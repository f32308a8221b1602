/* Finds out, once for each process, whether it is a broker and whose. */
#ifndef AMQTOP_HOST_IDENTITY_H
#define AMQTOP_HOST_IDENTITY_H

#include "probes/host/installation.h"
#include "probes/host/pid_history.h"
#include "probes/model/host.h"

/* A shared value for the caller. NULL if the process has gone, or with `error` set. `proc` reads
 * /proc, and the inquiry the installation. */
const ProcessIdentity *identity_read(Remote *proc, const HostQuery *query, const Process *process,
                                     ProcessStart noted, Error *error);

#endif

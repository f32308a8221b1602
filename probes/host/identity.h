/* Finds out, once for each process, whether it is a broker and whose. */
#ifndef AMQTOP_HOST_IDENTITY_H
#define AMQTOP_HOST_IDENTITY_H

#include "probes/host/installation.h"
#include "probes/host/lineage.h"
#include "probes/model/host.h"

/* A shared value for the caller. NULL if the process has gone, or with `error` set. `proc` reads
 * /proc, and the inquiry the installation. */
const ProcessIdentity *identity_read(Remote *proc, const Inquiry *inquiry, const Process *process,
                                     Birth noted, Error *error);

#endif

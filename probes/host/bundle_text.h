/* Copies a broker's activemq.xml, the end of its log and a listing of its store. */
#ifndef AMQTOP_HOST_BUNDLE_TEXT_H
#define AMQTOP_HOST_BUNDLE_TEXT_H

#include "probes/link/ssh.h"
#include "probes/model/exhibit.h"
#include "probes/model/host.h"

/* A shared value for the caller. Each text has a few seconds, so a hung mount costs only its own.
 * `ssh` and `table` are NULL for a broker without SSH. */
const Exhibits *exhibits_read(Ssh *ssh, const ProcessTable *table, Whereabouts where,
                              const Wakeup *cancel);

#endif

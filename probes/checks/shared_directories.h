/* Whether both hosts see the same files in a directory that lies outside the store. */
#ifndef AMQTOP_CHECKS_SHARED_DIRECTORIES_H
#define AMQTOP_CHECKS_SHARED_DIRECTORIES_H

#include "probes/model/observations.h"

/* Both functions take the observations of the two brokers. They return TRI_UNKNOWN if a host was
 * not listed, if neither host has the directory yet, or if a failover may lie between the two
 * listings. */
Tristate scheduler_is_shared(const Observations *observed);

/* NO if any indexDirectory is local to its host. YES if no indexDirectory is configured. */
Tristate indexes_are_shared(const Observations *observed);

#endif

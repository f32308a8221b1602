/* Whether both hosts see the same files in a folder that lies outside the store. */
#ifndef AMQTOP_CHECKS_SHARED_DIRECTORIES_H
#define AMQTOP_CHECKS_SHARED_DIRECTORIES_H

#include "probes/model/observations.h"

/* Both take the observations of each broker. UNSEEN if a host was not listed, if neither host has
 * the folder yet, or if a takeover may have fallen between the two listings. */
Tristate scheduler_is_shared(const Observations *observed);

/* NO if any indexDirectory is each host's own, and YES if there is none. */
Tristate indexes_are_shared(const Observations *observed);

#endif

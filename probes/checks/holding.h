/* Whether a broker process is a holder: of the lock, of the store's files, or of its port. */
#ifndef AMQTOP_CHECKS_HOLDING_H
#define AMQTOP_CHECKS_HOLDING_H

#include "probes/checks/case.h"

Holding holding_of(const Case *c, const Process *process);

/* Where /proc cannot tell, a broker that says over Jolokia that it serves is a holder. */
void holding_add_hearsay(const Case *c, Holding *holding);

#endif

/* Whether a filesystem can be trusted with the lock. */
#ifndef AMQTOP_CHECKS_FILESYSTEM_H
#define AMQTOP_CHECKS_FILESYSTEM_H

#include "probes/checks/audit.h"

/* The check `unsafe-filesystem`. */
void filesystem_check(Audit *audit);

#endif

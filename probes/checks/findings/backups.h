/* The check `backups-large`, whose row is in capacity.c. */
#ifndef AMQTOP_CHECKS_FINDINGS_BACKUPS_H
#define AMQTOP_CHECKS_FINDINGS_BACKUPS_H

#include "probes/checks/findings/check.h"

void check_backups(CheckRun *run);

#endif

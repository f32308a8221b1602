/* The checks that run only for a single broker. They replace those on a pair's failover. */
#ifndef AMQTOP_CHECKS_FINDINGS_SINGLE_H
#define AMQTOP_CHECKS_FINDINGS_SINGLE_H

#include "probes/checks/findings/check.h"

extern const CheckGroup SINGLE_CHECKS;

#endif

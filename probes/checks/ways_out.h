/* What an operator can do about a damaged store. */
#ifndef AMQTOP_CHECKS_WAYS_OUT_H
#define AMQTOP_CHECKS_WAYS_OUT_H

#include "probes/checks/ending.h"

/* Adds those that fit the cause, which is the store, from least loss to most. */
void ways_out_list(Diagnosis *diagnosis, const Case *c, const Case *peer, Cause cause);

#endif

/* The limits in <systemUsage>. A broker lowers each to the disk or the heap that it finds when it
 * starts to serve, and keeps that figure, so the limit in force may not be the configured one. */
#ifndef AMQTOP_CHECKS_FINDINGS_USAGE_LIMIT_H
#define AMQTOP_CHECKS_FINDINGS_USAGE_LIMIT_H

#include "probes/checks/findings/check.h"

/* Adds both limits as evidence, if the one in force, in bytes, is the lower. `element` is
 * "storeUsage", "tempUsage" or "memoryUsage". */
void usage_limit_cite(CheckRun *run, Finding *finding, size_t broker, const char *element,
                      Number in_force);

/* These are for a broker that has a pulse. The first says whether its storeUsage limit is lower
 * than configured, and at most half of what the disk would now allow. */
bool store_limit_is_outdated(const CheckRun *run, size_t broker);

/* Gives a finding about that limit the figures of the disk, and the fix that they call for. */
void store_limit_explain(CheckRun *run, Finding *finding, size_t broker);

#endif

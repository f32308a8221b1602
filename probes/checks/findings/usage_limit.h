/* The limits in <systemUsage>. When a broker becomes active, it lowers each limit to the disk space
 * or heap that is available then, and never raises it again. So the limit in force may be lower
 * than the configured one. */
#ifndef AMQTOP_CHECKS_FINDINGS_USAGE_LIMIT_H
#define AMQTOP_CHECKS_FINDINGS_USAGE_LIMIT_H

#include "probes/checks/findings/check.h"

/* If the limit in force, in bytes, is lower than the configured one, adds both as evidence.
 * `element` is "storeUsage", "tempUsage" or "memoryUsage". */
void usage_limit_cite(CheckRun *run, size_t broker, const char *element, Number in_force);

/* Whether the storeUsage limit is lower than configured, and at most half of what the disk would
 * allow now. The broker must have `stats`. */
bool store_limit_is_outdated(const CheckRun *run, size_t broker);

/* Adds the disk's figures and the matching advice to a finding about the storeUsage limit. The
 * broker must have `stats`. */
void store_limit_explain(CheckRun *run, size_t broker);

#endif

/* How long each durable subscription has been idle. JMX has no such times, so they come from the
 * last look and from the counters. Those outlast a disconnect, start at 0 with each broker, and do
 * not move when a message expires. A visit that finds no message leaves no trace in them. */
#ifndef AMQTOP_CHECKS_FINDINGS_IDLENESS_H
#define AMQTOP_CHECKS_FINDINGS_IDLENESS_H

#include "probes/checks/findings/check.h"

/* Fills the review's subscriptions from the inventory of `broker`, in the same order. */
void idleness_follow(CheckRun *run, size_t broker);

/* Fills them from the last look, for a run that cannot see them. */
void idleness_carry(CheckRun *run);

#endif

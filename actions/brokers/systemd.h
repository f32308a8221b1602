/* The commands that start, stop, hold and release a broker's systemd unit. They depend on the
 * unit's state, and on what the SSH user may run as root. */
#ifndef AMQTOP_ACTIONS_BROKERS_SYSTEMD_H
#define AMQTOP_ACTIONS_BROKERS_SYSTEMD_H

#include "actions/brokers/service_command.h"

/* As service_find_command(), for a broker whose installation has a `unit`; `order->broker` is set.
 * A stop that already has a configured command keeps it. */
bool systemd_find_command(Task *task, ServiceVerb verb, ServiceCommand *order);

#endif

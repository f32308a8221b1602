/* The commands that start, stop, hold and release a broker's systemd unit. They depend on the
 * unit's state, and on what the SSH user may run as root. */
#ifndef AMQTOP_ACTIONS_BROKERS_SYSTEMD_H
#define AMQTOP_ACTIONS_BROKERS_SYSTEMD_H

#include "actions/brokers/service_command.h"

/* Like service_find_command(), for a broker whose installation has a `unit`. `service->broker` must
 * be set. If a stop already has a command from the config, the result still runs that command. */
bool systemd_find_command(Task *task, ServiceVerb verb, ServiceCommand *service);

#endif

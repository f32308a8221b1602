/* How a broker is started, stopped, held and released on its host. */
#ifndef AMQTOP_ACTIONS_SERVICE_H
#define AMQTOP_ACTIONS_SERVICE_H

#include "actions/brokers/service_command.h"

extern const Script SERVICE_SCRIPT;

/* Finds the order, and checks on the host that it may be given. Changes nothing; false sets the
 * task's error. A start is never by nothing, nor a stop. */
bool service_find_command(Task *task, size_t broker, ServiceVerb verb, ServiceCommand *order);
bool service_find_signal(Task *task, size_t broker, ServiceCommand *order);

/* From a step, after a look: a unit's commands depend on its state, which earlier steps have
 * changed, so this finds the order again. It says so if the command is not the plan's. */
bool service_update_command(Task *task, ServiceVerb verb, ServiceCommand *order);

/* "on mq-a, as activemq: COMMAND", with no secret. */
const char *service_show(Task *task, const ServiceCommand *order, const char *command);

/* The call that runs its command, detached from the SSH session, and waits for it. */
ScriptCall service_call(Task *task, const ServiceCommand *order);

/* Leaves in `.amqtop/` how the running broker was started, if a colleague who has never seen it run
 * could not tell that from its installation. It says so if it cannot. */
void service_save_launcher(Task *task, size_t broker);

#endif

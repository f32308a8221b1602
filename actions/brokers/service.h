/* Finds out how to start, stop, hold and release a broker on its host.
 *
 * A command in the config always wins. Otherwise the broker is controlled through whatever launched
 * it: a systemd unit, an init script, the Java Service Wrapper or the broker's own script. The last
 * resorts are the JVM's previous command line for a start, and SIGTERM for a stop. A container
 * cannot be controlled from within, so with a `shell_command` only the config's commands count, and
 * they run on this machine.
 *
 * A function that returns false sets the task's error. */
#ifndef AMQTOP_ACTIONS_SERVICE_H
#define AMQTOP_ACTIONS_SERVICE_H

#include "actions/brokers/service_command.h"

extern const Script SERVICE_SCRIPT;

/* Finds the command, and checks on the host that it is permitted. Changes nothing. */
bool service_find_command(Task *task, size_t broker, ServiceVerb verb, ServiceCommand *service);
bool service_find_signal(Task *task, size_t broker, ServiceCommand *service);

/* For a step, after a refresh. A unit's commands depend on its state, which earlier steps have
 * changed. So this finds the command again, and adds a note if it differs from the planned one. */
bool service_update_command(Task *task, ServiceVerb verb, ServiceCommand *service);

/* Returns "on mq-a, as activemq: COMMAND", with secrets masked. */
const char *service_show(Task *task, const ServiceCommand *service, const char *command);

/* The script call that runs the command detached from the SSH session, and waits for it. */
ScriptCall service_call(Task *task, const ServiceCommand *service);

/* Waits while the start command of the broker's unit is still running. A broker may accept clients
 * before that command ends: Debian's init script sleeps for five seconds. systemd skips the
 * ExecStop of such a unit, and if the unit is masked meanwhile, its start never ends. An urgent
 * action does not wait. A failure is ignored, because the broker is then stopped by SIGTERM. */
void service_await_unit_start(Task *task, size_t broker);

/* Saves how the running broker was launched in `.amqtop/`, unless its installation shows that. An
 * operator who has never seen the broker run can then start it. A failure is only a warning. */
void service_save_launcher(Task *task, size_t broker);

#endif

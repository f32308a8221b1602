/* How a broker is started, stopped, held and released on its host. */
#ifndef AMQTOP_ACTIONS_SERVICE_H
#define AMQTOP_ACTIONS_SERVICE_H

#include "actions/common/script.h"

typedef enum { VERB_START, VERB_STOP, VERB_HOLD, VERB_RELEASE } ServiceVerb;

typedef enum {
    BY_NOTHING,
    BY_CONFIG,
    BY_UNIT,
    BY_INIT_SCRIPT,
    BY_WRAPPER,      /* the control script of the Java service wrapper */
    BY_SCRIPT,       /* the broker's own, such as bin/activemq */
    BY_COMMAND_LINE, /* that its JVM was last seen with */
    BY_SIGNAL,
} ServiceMethod;

/* Its strings last as long as the task. */
typedef struct {
    size_t broker;
    ServiceMethod by;
    const char *command; /* NULL by nothing and by a signal */
    RunAs as;
    const char *remark;       /* of a hold: what may start the broker all the same; or NULL */
    Tristate survives_reboot; /* of a hold */
} ServiceCommand;

extern const Script SERVICE_SCRIPT;

/* Finds the order, and checks on the host that it may be given. Changes nothing; false sets the
 * task's error. A start is never by nothing, nor a stop. */
bool service_find_command(Task *task, size_t broker, ServiceVerb verb, ServiceCommand *order);
bool service_find_signal(Task *task, size_t broker, ServiceCommand *order);

/* From a step, after a look: a unit's commands depend on its state, which earlier steps have
 * changed, so this finds the order again. It says so if the command is not the plan's. */
bool service_update_command(Task *task, ServiceVerb verb, ServiceCommand *order);

/* Whether the action holds a broker before it stops it. */
bool service_holds_first(const Task *task);
bool procedure_is_urgent(const Task *task); /* two brokers write, so a stop must not be refused */

/* "on mq-a, as activemq: COMMAND", with no secret. */
const char *service_show(Task *task, const ServiceCommand *order, const char *command);

/* The call that runs its command, detached from the SSH session, and waits for it. */
ScriptCall service_call(Task *task, const ServiceCommand *order);

/* Leaves in `.amqtop/` how the running broker was started, if a colleague who has never seen it run
 * could not tell that from its installation. It says so if it cannot. */
void service_save_launcher(Task *task, size_t broker);

#endif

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
    BY_SCRIPT,       /* the broker's own, such as bin/activemq */
    BY_COMMAND_LINE, /* that its JVM was last seen with */
    BY_SIGNAL,
} ServiceMeans;

/* Its strings last as long as the task. */
typedef struct {
    size_t broker;
    ServiceMeans by;
    const char *command; /* NULL by nothing and by a signal */
    RunAs as;
    const char *remark; /* why it is by nothing, or NULL */
} ServiceOrder;

extern const Script SERVICE_SCRIPT;

/* Finds the order, and checks on the host that it may be given. Changes nothing; false sets the
 * task's error. A start is never by nothing, nor a stop. */
bool service_order(Task *task, size_t broker, ServiceVerb verb, ServiceOrder *order);
bool service_signal_order(Task *task, size_t broker, ServiceOrder *order);

/* "on mq-a, as activemq: COMMAND", with no secret. */
const char *service_show(Task *task, const ServiceOrder *order, const char *command);

/* The call that runs its command, detached from the SSH session, and waits for it. */
ScriptCall service_call(Task *task, const ServiceOrder *order);

/* Before a broker with nothing else to start it by is stopped: leaves its command line in
 * `.amqtop/`, for a colleague who has never seen it run. It says so if it cannot. */
void service_keep_command_line(Task *task, size_t broker);

#endif

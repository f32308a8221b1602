/* A command that starts, stops, holds or releases a broker on its host. */
#ifndef AMQTOP_ACTIONS_BROKERS_SERVICE_COMMAND_H
#define AMQTOP_ACTIONS_BROKERS_SERVICE_COMMAND_H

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

#endif

/* A command that starts, stops, holds or releases a broker on its host. */
#ifndef AMQTOP_ACTIONS_BROKERS_SERVICE_COMMAND_H
#define AMQTOP_ACTIONS_BROKERS_SERVICE_COMMAND_H

#include "actions/common/script.h"

typedef enum { VERB_START, VERB_STOP, VERB_HOLD, VERB_RELEASE } ServiceVerb;

typedef enum {
    BY_NOTHING, /* There is no command to run, which happens only for a hold or a release. */
    BY_CONFIG,  /* the config key `start`, `stop`, `hold` or `release` */
    BY_UNIT,    /* systemd */
    BY_INIT_SCRIPT,
    BY_WRAPPER,      /* the control script of the Java Service Wrapper */
    BY_SCRIPT,       /* the broker's own script, such as bin/activemq */
    BY_COMMAND_LINE, /* the last known command line of the JVM */
    BY_SIGNAL,
} ServiceMethod;

/* The strings last as long as the task. */
typedef struct {
    size_t broker;
    ServiceMethod by;
    const char *command; /* a shell command; NULL with BY_NOTHING and BY_SIGNAL */
    RunAs as;
    const char *caveat;       /* for a hold: what may still start the broker, or NULL */
    Tristate survives_reboot; /* for a hold */
} ServiceCommand;

#endif

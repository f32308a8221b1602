/* A systemd unit, as `systemctl show` gave it. The words are systemd's own, and NULL if unknown. */
#ifndef AMQTOP_MODEL_UNIT_H
#define AMQTOP_MODEL_UNIT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

typedef struct {
    const char *name;       /* never NULL */
    const char *load_state; /* "loaded", "masked", "not-found" */
    const char *state;      /* "active", "activating", "failed", "inactive"; never NULL */
    const char *sub_state;  /* "running", "exited", "auto-restart" */
    const char *result;     /* of its last run: "success", "signal", "start-limit-hit" */
    const char *file_state; /* "enabled", "disabled", "generated" */
    Number restarts;        /* by systemd, since it was last started by hand; or UNKNOWN */
    bool held;              /* it is masked, or has amqtop's drop-in */

    /* History does not keep these. */
    Millis read_at;      /* when it was asked for, on clock_now() */
    const char *source;  /* the init script that it was made for */
    WallTime started_at; /* by the host's clock; 0 if systemd remembers no start */
    Millis stop_timeout; /* INT64_MAX if it waits for ever; or UNKNOWN */
} SystemdUnit;

/* "activemq.service is failed (start-limit-hit), restarted 5 times" */
const char *unit_describe(Arena *arena, const SystemdUnit *unit);

#endif

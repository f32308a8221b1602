/* A systemd unit, as `systemctl show` reports it. The strings are systemd's own, and are NULL if
 * unknown. */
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
    Number restarts;        /* by systemd, since the last manual start; or UNKNOWN */
    bool held;              /* the unit is masked, or has amqtop's drop-in */

    /* The history does not store these. */
    Millis read_at;      /* when the unit was queried, on clock_now() */
    const char *source;  /* the init script from which the unit was generated */
    WallTime started_at; /* by the host's clock; 0 if systemd remembers no start */
    Millis stop_timeout; /* INT64_MAX if it waits for ever; or UNKNOWN */
} SystemdUnit;

/* "activemq.service is failed (start-limit-hit), restarted 5 times" */
const char *unit_describe(Arena *arena, const SystemdUnit *unit);

#endif

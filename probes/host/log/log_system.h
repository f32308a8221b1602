/* What a broker's own log cannot report: the kernel's errors, and what a dying JVM prints. */
#ifndef AMQTOP_HOST_LOG_LOG_SYSTEM_H
#define AMQTOP_HOST_LOG_LOG_SYSTEM_H

#include "probes/host/remote.h"
#include "probes/model/host.h"
#include "probes/model/log.h"

struct SystemLog {
    Millis read_at;
    Millis changed_at;  /* of the table that it was read for */
    Events events;      /* oldest first */
    const char *output; /* the file that the broker's output goes to, or NULL */
    const char *kernel_problem;
};

/* A shared value for the caller. It is `previous`, which may be NULL, unless another poll is due
 * and succeeds. `unit` may be NULL. `user` is who runs the script. */
const SystemLog *system_log_read(Remote *remote, const ProcessTable *table, const char *unit,
                                 const char *user, const SystemLog *previous, Deadline deadline);

/* Fills in a new SystemLog from the script's output. */
void system_log_parse(SystemLog *log, char *output, const SystemLog *previous, const char *user);

#endif

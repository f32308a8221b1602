/* Finds what started a broker, its systemd unit, and the time that it is given to stop. */
#ifndef AMQTOP_HOST_LAUNCHER_H
#define AMQTOP_HOST_LAUNCHER_H

#include "probes/host/launch.h"
#include "probes/host/remote.h"

/* Fills in `launcher`, `unit`, `stop_limits` and `paths.start` of an installation that is being
 * built, starting from the launch's own `launcher`. */
void launcher_read(const HostQuery *query, const Launch *launch, bool has_systemd,
                   Installation *installation);

/* The step of launcher_read() that parses the script's output. */
void launcher_parse(Installation *installation, char *output);

#endif

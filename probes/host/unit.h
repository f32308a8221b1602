/* Reads the state of a systemd unit. */
#ifndef AMQTOP_HOST_UNIT_H
#define AMQTOP_HOST_UNIT_H

#include "probes/host/remote.h"
#include "probes/model/unit.h"

/* A shared value for the caller; NULL if the host does not run systemd, or it did not answer. */
const SystemdUnit *unit_read(Remote *remote, const char *name, Deadline deadline);

/* Parses a time span as systemd writes it: "90", "1min 30s". "infinity" gives INT64_MAX, and
 * anything invalid UNKNOWN. */
Millis unit_parse_span(const char *text);

#endif

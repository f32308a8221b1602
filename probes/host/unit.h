/* Reads the state of a systemd unit. */
#ifndef AMQTOP_HOST_UNIT_H
#define AMQTOP_HOST_UNIT_H

#include "probes/host/remote.h"
#include "probes/model/unit.h"

/* A shared value for the caller; NULL if systemd does not run there, or gave no answer. */
const SystemdUnit *unit_read(Remote *remote, const char *name, Deadline deadline);

/* A time as systemd writes it: "90", "1min 30s". INT64_MAX for "infinity"; else UNKNOWN. */
Millis unit_parse_span(const char *text);

#endif

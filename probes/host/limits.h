/* Reads what a broker runs under: its version and its memory. */
#ifndef AMQTOP_HOST_LIMITS_H
#define AMQTOP_HOST_LIMITS_H

#include "probes/host/installation.h"

/* Fills those in for an installation that is being built; what cannot be read stays unknown. */
void limits_read(const HostQuery *query, const Launch *launch, Installation *installation);

/* The same from the script's output. */
void installation_parse_limits(Installation *installation, const Launch *launch, char *output);

#endif

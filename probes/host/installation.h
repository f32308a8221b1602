/* Reads a broker's installation: activemq.xml, the version, the memory limits and the launcher. */
#ifndef AMQTOP_HOST_INSTALLATION_H
#define AMQTOP_HOST_INSTALLATION_H

#include "probes/host/launch.h"
#include "probes/host/remote.h"

/* A shared value for the caller, never NULL. If activemq.xml could not be read, `xml.error` says
 * why; it is ERROR_NOT_FOUND if there is no such file. `launch` is completed in place. */
const Installation *installation_read(const HostQuery *query, Launch *launch);

/* Fills in the version and the memory limits from the output of limits.sh, which may be NULL. */
void installation_parse_limits(Installation *installation, const Launch *launch, char *output);

#endif

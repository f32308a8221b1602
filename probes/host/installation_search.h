/* Finds an installed broker that has no process to go by, among the host's systemd units, init
 * scripts and usual directories. The results are in `query->scratch`. */
#ifndef AMQTOP_HOST_INSTALLATION_SEARCH_H
#define AMQTOP_HOST_INSTALLATION_SEARCH_H

#include "probes/host/launch.h"
#include "probes/host/remote.h"

/* How the installation that the config means would be launched. NULL, with the fix in `error`, if
 * there is none or several could be meant. */
Launch *installation_search(const HostQuery *query, Error *error);

/* The systemd unit that starts the installation at `base`; or NULL. */
const char *installation_find_unit(const HostQuery *query, const char *base, Deadline deadline);

#endif

/* Reads a broker's installation from its host. Each result is a shared value for the caller. */
#ifndef AMQTOP_HOST_INSTALLATION_H
#define AMQTOP_HOST_INSTALLATION_H

#include "probes/host/launch.h"
#include "probes/host/remote.h"

typedef struct {
    Remote *remote; /* not the one that polls /proc: these files may be on the hung mount */
    const BrokerConfig *config;
    Arena *scratch;
    Deadline deadline;
} HostQuery;

/* Never NULL. If activemq.xml could not be read, `xml.error` says why: ERROR_NOT_FOUND if there is
 * no such file. */
const Installation *installation_read(const HostQuery *query, Launch *launch);

/* The one that the config means, among the units, init scripts and usual folders of a host. NULL
 * if there is none or it is unclear, with the mend in `error`. */
const Installation *installation_search(const HostQuery *query, Error *error);

/* The systemd unit that starts the installation at `base`, in `inquiry->scratch`; or NULL. */
const char *installation_find_unit(const HostQuery *query, const char *base, Deadline deadline);

#endif

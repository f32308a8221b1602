/* The probes that touch the store's mount, and so may hang. Each gives a shared value for the
 * caller, never NULL. `table` is the host's latest, without an error. */
#ifndef AMQTOP_HOST_STORE_H
#define AMQTOP_HOST_STORE_H

#include "probes/host/remote.h"
#include "probes/model/store.h"

const StoreSample *store_sample(Remote *remote, const ProcessTable *table, const char *path,
                                const StoreSample *previous, Deadline deadline);

/* Fills in a new sample from the script's output. */
void store_sample_parse(StoreSample *sample, char *output, const ProcessTable *table);

const StoreListing *store_list(Remote *remote, const ProcessTable *table, const char *path,
                               Deadline deadline);

#endif

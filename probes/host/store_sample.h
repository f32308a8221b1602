/* The one small request that each poll makes to the store's mount: the lock file, the free space
 * and the marker files. It hangs if the mount does. */
#ifndef AMQTOP_HOST_STORE_SAMPLE_H
#define AMQTOP_HOST_STORE_SAMPLE_H

#include "probes/host/remote.h"
#include "probes/model/store.h"

/* A shared value for the caller, never NULL. `table` is the host's latest, without an error.
 * `previous` may be NULL. */
const StoreSample *store_sample(Remote *remote, const ProcessTable *table, const char *path,
                                const StoreSample *previous, Deadline deadline);

/* Fills in a new sample from the script's output. */
void store_sample_parse(StoreSample *sample, char *output, const ProcessTable *table);

#endif

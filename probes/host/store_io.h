/* The kernel's counters for the filesystem under the store, as the poll of /proc prints them. */
#ifndef AMQTOP_HOST_STORE_IO_H
#define AMQTOP_HOST_STORE_IO_H

#include "probes/model/host.h"

void store_io_read_disk(ProcessTable *table, char *line); /* of /proc/diskstats */

/* A mount of /proc/PID/mountstats, and then lines of its per-op statistics. */
void store_io_read_nfs(ProcessTable *table, const char *source);
void store_io_read_nfs_operation(ProcessTable *table, char *line);

/* Turns the totals into rates and latencies. `previous` may be NULL. */
void store_io_compare(ProcessTable *table, const ProcessTable *previous);

#endif

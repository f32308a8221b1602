/* Exports the messages in the memory of a broker whose store is contested. The export only browses,
 * so no message is consumed, acknowledged or counted as redelivered.
 *
 * The danger is that a browse makes the broker page in from the journals. If the broker reads one
 * overwritten record there, it stops, and all messages in its memory are lost. So the queues are
 * browsed in two passes. The first takes only the queues whose browse stays in memory. The second
 * takes the rest, and runs only on a broker that is about to be stopped anyway. */
#ifndef AMQTOP_ACTIONS_CONTAIN_MEMORY_EXPORT_H
#define AMQTOP_ACTIONS_CONTAIN_MEMORY_EXPORT_H

#include "actions/contain/broker_counters.h"
#include "actions/engine/task.h"

/* The broker's counters are from just before the browse, and are UNKNOWN without Jolokia. */
typedef struct {
    const char *name;
    Number depth, dequeued, consumers;
    Number saved;
    bool complete;         /* the export has every message that was pending throughout */
    const char *shortfall; /* why the export is not complete, or NULL */
} ExportedQueue;

/* Only the definition is saved, because a broker delivers the backlog only to the subscriber. */
typedef struct {
    const char *topic, *client_id, *name;
    const char *selector; /* may be NULL */
} ExportedDurable;

typedef struct {
    WallTime began_at, ended_at;
    const char *broker_id;       /* new at each start of a broker; NULL if it never answered */
    ARRAY(ExportedQueue) queues; /* sorted by name; includes the empty queues */
    ARRAY(ExportedDurable) durables;
    bool has_durables;       /* false if the subscriptions could not be listed */
    Number saved;            /* messages in the file; if 0, there is no file */
    const char *problem;     /* why the queues could not be listed or read, or NULL */
    BrokerCounters counters; /* from just before the first browse */
} MemoryExport;

typedef struct {
    size_t broker;
    Number pid;       /* selects the process if the host runs several; otherwise 0 or UNKNOWN */
    const char *path; /* a new message file on this machine, for all queues */
    Millis limit;
    bool about_to_stop; /* enables the second pass */
    bool has_backup;    /* the store is backed up, so skip the queues that have nothing in memory */
} MemoryExportOptions;

/* Call this from `plan` or a step, after a refresh with REFRESH_LISTS. `result` records what the
 * broker would not deliver. Fails only if the task is cancelled or the file cannot be written. */
bool memory_export_run(Task *task, MemoryExportOptions options, MemoryExport *result);

/* Warns in the plan of the filler message, the only thing that memory_export_run() sends. */
void memory_export_plan_filler(Task *task);

/* Returns the counters of an inventory that was just read from the broker. `process` is NULL if the
 * broker's host is unreachable. */
BrokerCounters broker_counters_of_process(Task *task, size_t broker, const Process *process,
                                          const Inventory *inventory);

/* Returns NULL if the export lists no such queue. */
const ExportedQueue *memory_export_find_queue(const MemoryExport *memory, const char *name);

#endif

/* Saving what a broker on a contested store can give from its memory. It browses, so nothing
 * is consumed, acknowledged or counted as redelivered. */
#ifndef AMQTOP_ACTIONS_CONTAIN_MEMORY_EXPORT_H
#define AMQTOP_ACTIONS_CONTAIN_MEMORY_EXPORT_H

#include "actions/contain/broker_counters.h"
#include "actions/engine/task.h"

/* The broker's figures are from just before the browse, and UNKNOWN without Jolokia. */
typedef struct {
    const char *name;
    Number depth, dequeued, consumers;
    Number saved;
    bool complete;         /* nothing that was pending throughout was missed */
    const char *shortfall; /* why it is not complete; else NULL */
} ExportedQueue;

/* Its backlog is not saved: a broker gives that only to the subscriber. */
typedef struct {
    const char *topic, *client_id, *name;
    const char *selector; /* may be NULL */
} ExportedDurable;

typedef struct {
    WallTime began_at, ended_at;
    const char *broker_id;       /* new at each start of a broker; NULL if it never answered */
    ARRAY(ExportedQueue) queues; /* by strcmp of the name; the empty ones too */
    ARRAY(ExportedDurable) durables;
    bool has_durables;       /* false: they could not be listed */
    Number saved;            /* messages in the file; with 0 there is no file */
    const char *problem;     /* what kept it from listing or reading the queues; else NULL */
    BrokerCounters counters; /* just before the first browse */
} MemoryExport;

typedef struct {
    size_t broker;
    Number pid;       /* which process, if the host has several; else 0 or UNKNOWN will do */
    const char *path; /* of a new message file on this machine, for all the queues */
    Millis limit;
    /* It is about to be stopped. So at the end, take also the queues that it would read from the
     * journals, where one overwritten record stops it and loses what is in its memory. */
    bool about_to_stop;
    bool has_backup; /* so leave those of which it holds nothing in memory */
} MemoryExportOptions;

/* From `plan` or a step, after a look with REFRESH_LISTS. The result is in the task's arena. What
 * the broker would not give is told in it; false, with the task's error, is for a cancelled task or
 * a file that cannot be written. */
bool memory_export_run(Task *task, MemoryExportOptions order, MemoryExport *salvage);

/* From the `plan` of an action whose steps call memory_export_run(): names the one thing that it
 * sends. */
void memory_export_plan_filler(Task *task);

/* The counters of an inventory that was read just now from the broker's process, which may be NULL
 * if its host is not seen. */
BrokerCounters broker_counters_of_process(Task *task, size_t broker, const Process *process,
                                          const Inventory *inventory);

const ExportedQueue *memory_export_find_queue(const MemoryExport *salvage,
                                              const char *name); /* or NULL */

#endif

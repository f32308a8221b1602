/* Analyses a split-brain: which processes write to the store, which of them owns the lock, which
 * one to keep (the survivor) and to stop (the loser), and what the likely cause is. */
#ifndef AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H
#define AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H

#include "probes/checks/roles/broker_facts.h"

/* A process that has the store open. It points into the observations and the arena. */
typedef struct {
    size_t broker;
    const char *name;       /* "mq-a", or "mq-a:2143" if that host has several writers */
    const Process *process; /* NULL if its host is unreachable */
    Number pid;
    WallTime opened_at;  /* when it last opened the store, by this machine's clock; or UNKNOWN */
    bool opening_logged; /* if false, `opened_at` is the start of the process */
    bool has_lock, lock_deleted;   /* as its own host lists it */
    bool locks_on_server;          /* a file server grants its mount's locks */
    const char *local_lock_option; /* a mount option such as "nolock", or NULL */
    WallTime lost_lock_at;         /* by its kernel's log, since `opened_at`; or 0 */
    bool store_unresponsive;       /* its host gets no answer from the store */
    Number clients;
    const Inventory *inventory; /* NULL unless Jolokia answers for this process */
    Number errors;              /* store errors since `opened_at`; UNKNOWN without a log */
    const char *last_error;
    const char *store_problem; /* why it cannot use the store, such as "is hung"; or NULL */
} StoreWriter;

typedef ARRAY(StoreWriter) StoreWriters;

/* The snapshot must have its catalog. */
StoreWriters store_writers_find(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                                const Observations observed[PAIR_SIZE]);

/* Sums over a broker's destinations since it started, without advisory topics; or UNKNOWN. */
typedef struct {
    Number enqueued, dequeued, in_flight;
} TrafficTotals;

TrafficTotals traffic_totals(const Inventory *inventory); /* `inventory` may be NULL */

/* A placeholder for a broker about which nothing is known. */
StoreWriter store_writer_unknown(const Snapshot *snapshot, size_t broker);

/* When a broker's process last opened the store, by this machine's clock; or UNKNOWN. */
WallTime store_opening_time(const Snapshot *snapshot, size_t broker, const Process *process);

/* When the broker last logged, up to `latest`, that it opened the store; or UNKNOWN. */
WallTime store_opening_time_in_log(const Snapshot *snapshot, size_t broker, WallTime latest);

/* Whether Jolokia's figures describe this process, on a host that may run several. */
bool jolokia_describes_process(const Broker *broker, const Process *process);

typedef struct {
    const StoreWriter *writer;
    const char *reason; /* in the arena */
} SurvivorChoice;

/* The writer to which the file server has granted the lock. NULL if neither has it, if the owner is
 * unknown, or if the store is not on a file server. */
const StoreWriter *split_brain_lock_owner(const StoreWriter *a, const StoreWriter *b);

/* In a split-brain, each host may list the lock as its own. This corrects the snapshot to name the
 * owner on the file server. The snapshot must have its catalog and timeline. A second call changes
 * nothing. */
void split_brain_resolve_lock(const PairConfig *pair, Snapshot *snapshot,
                              const Observations observed[PAIR_SIZE]);

/* Chooses among two or more writers. The first criterion that tells them apart decides:
 *   1. The writer can still read and write the store.
 *   2. It owns the lock on the file server, unless it is unused and the other has clients.
 *   3. It opened the store first.
 *   4. It has more clients. */
SurvivorChoice split_brain_choose_survivor(Arena *arena, StoreWriters writers);

/* The writer to stop: the worst of the others, by the same criteria. */
const StoreWriter *split_brain_choose_loser(StoreWriters writers, const StoreWriter *survivor);

/* Whether `writer` lacks a lock that keeps a starting broker out, whatever /proc/locks says. */
Tristate split_brain_is_lockless(const StoreWriter *writer, const StoreWriter *other);

/* The functions below return pointers into a static table. */
typedef struct {
    const char *word; /* stored, so it never changes */
    const char *description, *fix;
} SplitBrainCause;

const SplitBrainCause *split_brain_cause(const Snapshot *snapshot, const StoreWriter *a,
                                         const StoreWriter *b);
const SplitBrainCause *split_brain_cause_named(const char *word); /* or the cause "unknown" */

/* The writer's lockKeepAlivePeriod in milliseconds: 0 if it is off, or UNKNOWN. */
Millis store_writer_keep_alive(const StoreWriter *writer);

#endif

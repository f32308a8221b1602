/* Judges a split-brain: which rival should survive, and how it came about. */
#ifndef AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H
#define AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H

#include "probes/config/pair.h"
#include "probes/model/observations.h"

/* Pointers are borrowed from the observations, or are in the arena. */
typedef struct {
    size_t broker;
    const char *name;       /* its broker's; mq-a:2143 if a rival has the same broker */
    const Process *process; /* NULL if its host is not seen */
    Number pid;
    WallTime opened_at;  /* when it last opened the store, by this machine's clock; or UNKNOWN */
    bool opening_logged; /* if not, `opened_at` is only when its process started */
    bool has_lock, lock_deleted;   /* as its own host lists it */
    bool locks_on_server;          /* a file server grants its mount's locks */
    const char *local_lock_option; /* of its mount, which keeps them within its host; or NULL */
    WallTime lost_lock_at;         /* when its kernel last said so, since `opened_at`; else 0 */
    bool store_unresponsive;       /* its host gets no answer from the store */
    Number clients;
    const Inventory *inventory; /* NULL unless Jolokia answers for this process */
    Number errors;              /* of the store, logged since `opened_at`; UNKNOWN with no log */
    const char *last_error;
    const char *store_problem; /* why it cannot write or read the store: "is hung"; else NULL */
} StoreWriter;

typedef ARRAY(StoreWriter) StoreWriters;

StoreWriters store_writers_find(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                                const Observations observed[PAIR_SIZE]);

/* Over a broker's queues and topics, advisories aside, since it started; or UNKNOWN. */
typedef struct {
    Number enqueued, dequeued, in_flight;
} TrafficTotals;

TrafficTotals traffic_totals(const Inventory *inventory); /* takes NULL */

/* A broker of which nothing is seen. */
StoreWriter store_writer_unknown(const Snapshot *snapshot, size_t broker);

/* The broker process with that pid, or NULL. `table` may be NULL. */
const Process *find_broker_process(const ProcessTable *table, Number pid);

/* When a broker's process last opened the store, by this machine's clock; or UNKNOWN. */
WallTime store_opening_time(const Snapshot *snapshot, size_t broker, const Process *process);

/* The last time up to `latest` at which its log has that broker open the store; or UNKNOWN. */
WallTime store_opening_time_in_log(const Snapshot *snapshot, size_t broker, WallTime latest);

/* Whether Jolokia's figures are of this process, where a host may have several. */
bool jolokia_describes_process(const Broker *broker, const Process *process);

typedef struct {
    const StoreWriter *writer;
    const char *reason; /* in the arena */
} SurvivorChoice;

/* The one of the two to which the file server has granted the store's present `lock`. NULL if that
 * is neither or is not known, and if no file server is involved. */
const StoreWriter *split_brain_lock_owner(const StoreWriter *a, const StoreWriter *b);

/* In a split-brain each host may list the lock as its own. This corrects the snapshot, which has
 * its catalog and timeline, to say who has it on the file server. A second call changes nothing. */
void split_brain_resolve_lock(const PairConfig *pair, Snapshot *snapshot,
                              const Observations observed[PAIR_SIZE]);

/* One that can still write and read the store; then the lock's owner on the file server, unless
 * only the other has clients; then the one that opened the store first. There must be two rivals or
 * more, as below. */
SurvivorChoice split_brain_choose_survivor(Arena *arena, StoreWriters writers);

/* The one to stop for `survivor`: the least favoured of the others. */
const StoreWriter *split_brain_choose_loser(StoreWriters writers, const StoreWriter *survivor);

/* Whether `writer` holds no lock that keeps a new broker out, whatever /proc/locks says. */
Tristate split_brain_is_lockless(const StoreWriter *writer, const StoreWriter *other);

/* A constant. */
typedef struct {
    const char *word; /* stored, so it never changes */
    const char *description, *fix;
} SplitBrainCause;

const SplitBrainCause *split_brain_cause(const Snapshot *snapshot, const StoreWriter *a,
                                         const StoreWriter *b);
const SplitBrainCause *split_brain_cause_named(const char *word); /* "unknown" for any other word */

/* Milliseconds; 0 if it is off, or UNKNOWN. */
Millis store_writer_keep_alive(const StoreWriter *writer);

#endif

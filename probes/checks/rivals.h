/* The processes that hold a store at once, and what speaks for and against each. */
#ifndef AMQTOP_CHECKS_RIVALS_H
#define AMQTOP_CHECKS_RIVALS_H

#include "probes/config/pair.h"
#include "probes/model/observations.h"

/* Pointers are borrowed from the observations, or are in the arena. */
typedef struct {
    size_t broker;
    const char *name;       /* its broker's; mq-a:2143 if a rival has the same broker */
    const Process *process; /* NULL if its host is not seen */
    Number pid;
    WallTime opened_at; /* when it last opened the store, by this machine's clock; or UNKNOWN */
    bool has_lock, lock_deleted;
    Number clients;
    const Inventory *inventory; /* NULL unless Jolokia answers for this process */
    Number errors;              /* of the store, logged since `opened_at`; UNKNOWN with no log */
    const char *last_error;
    const char *handicap; /* why it cannot write or read the store: "is hung"; else NULL */
} Rival;

typedef ARRAY(Rival) Rivals;

Rivals rivals_find(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                   const Observations seen[PAIR_SIZE]);

/* A broker of which nothing is seen. */
Rival rival_unseen(const Snapshot *snapshot, size_t broker);

/* The broker process with that pid, or NULL. `table` may be NULL. */
const Process *rival_process(const ProcessTable *table, Number pid);

/* When a broker's process last opened the store, by this machine's clock; or UNKNOWN. */
WallTime rival_opening(const Snapshot *snapshot, size_t broker, const Process *process);

/* The last time up to `latest` at which its log has that broker open the store; or UNKNOWN. */
WallTime rival_logged_opening(const Snapshot *snapshot, size_t broker, WallTime latest);

/* Whether Jolokia's figures are of this process, where a host may have several. */
bool rival_has_jolokia(const Broker *broker, const Process *process);

#endif

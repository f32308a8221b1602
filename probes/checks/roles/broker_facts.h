/* One broker's observations, sifted down to those that are fresh and are really about it. */
#ifndef AMQTOP_CHECKS_ROLES_BROKER_FACTS_H
#define AMQTOP_CHECKS_ROLES_BROKER_FACTS_H

#include "probes/model/observations.h"

/* What one process has of the lock, the store and the transport ports. */
typedef struct {
    const Process *process; /* NULL for a broker that only Jolokia shows */
    bool has_lock;
    bool lock_deleted;
    Ports ports;     /* that it serves on, when it does; empty if unknown */
    Ports listening; /* those of them that are open */
    Number clients;

    /* It is proved to have been a holder from `since` to `until`. 0 if it is none. */
    Millis since, until;
} ProcessFacts;

typedef struct {
    Arena *arena; /* the snapshot's */
    Millis now;
    WallTime wall_now;
    const BrokerConfig *config;
    const Observations *observed; /* unsifted */
    const char *selection;        /* the options that select the pair, as in its config; or NULL */

    /* Each is NULL if it failed, is missing or is too old. */
    const ProcessTable *table;
    const StoreSample *store;
    const LogTail *log;
    const BrokerStats *stats;

    const BrokerStats *foreign_stats; /* Jolokia answers, but for another JVM */
    Locker locker;
    LogPhase phase;             /* of this process: LOG_SILENT if the log tells of an earlier one */
    ProcessFacts main;          /* the process that the role describes */
    ARRAY(ProcessFacts) others; /* further processes on its host with the same store */

    /* Set with the role. */
    Role role;
    const char *why;
    bool waiting_seen; /* a standby was seen to wait, not merely to hold nothing */
    bool awaited;      /* its role is unknown only until a first answer arrives */
    bool overtaken;    /* its log has news that the last look at its host has not */

    /* Set after the role; either may be NULL. */
    const Recovery *recovery;
    Diagnosis *diagnosis;
} BrokerFacts;

/* Something that must be true of a broker or a pair, and how far the evidence goes. */
typedef struct {
    Tristate holds;
    const char *text; /* unless it is YES, a clause that says why not */
    bool pending;     /* the next few looks may change it, so a single command waits for them */
} Proof;

BrokerFacts broker_facts_new(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                             const Observations *observed);

Adapter case_adapter(const BrokerFacts *c); /* ADAPTER_UNKNOWN without a table */

/* What was seen of the main process's locker, or NULL. */
const LockerState *case_locker_state(const BrokerFacts *c);

/* For how long that has been watched; and whether `needed` is still to come, and short enough for
 * a single command to wait for. */
Millis case_watched_for(const BrokerFacts *c);
bool case_can_await(const BrokerFacts *c, Millis needed);

/* After both are open: whatever belongs to `peer` is not counted for `c` too. */
void case_exclude_peer(BrokerFacts *c, const BrokerFacts *peer);

/* Whether it was asked for within EVIDENCE_MAX_AGE, and amqtop has been awake ever since. */
bool case_is_recent(const BrokerFacts *c, const Reading *reading);

/* Whether a line was logged in the life of the main process, which there must be. */
bool case_is_since_start(const BrokerFacts *c, WallTime logged_at);

/* The same, and no longer than `limit` ago by the host's clock. */
bool case_is_logged_within(const BrokerFacts *c, WallTime logged_at, Millis limit);

/* One process, reached under both names. */
bool holdings_coincide(const BrokerFacts *a, const ProcessFacts *in_a, const BrokerFacts *b,
                       const ProcessFacts *in_b);

/* The file lock on this host that is the store's present `lock`, whoever holds it; or NULL. */
const FileLock *case_store_lock(const BrokerFacts *c);

/* The folder to probe: as the host shows it, else where the log says that it waits. Or NULL. */
const char *observed_store(const Observations *observed);

/* The journals as they were listed during the present opening of the store, or NULL. */
const Journals *observed_journals(const Observations *observed);

bool store_is_silent(const BrokerFacts *c);
bool jolokia_is_silent(const BrokerFacts *c);
bool log_is_awaited(const BrokerFacts *c);
const BrokerStats *last_stats(const BrokerFacts *c);
Millis jolokia_timeout(const Observations *observed);

#endif

/* The observations of one broker that count as evidence: those that are fresh, and that describe
 * this broker and not another JVM. role.h explains how they are used. */
#ifndef AMQTOP_CHECKS_ROLES_BROKER_FACTS_H
#define AMQTOP_CHECKS_ROLES_BROKER_FACTS_H

#include "probes/model/observations.h"

/* What one JVM has open: the store lock, the store's files and the transport ports. */
typedef struct {
    const Process *process; /* NULL if only Jolokia shows the broker */
    bool has_lock;
    bool lock_deleted;
    Ports ports;     /* that it listens on when active; empty if unknown */
    Ports listening; /* those of `ports` that are open now */
    Number clients;

    /* The JVM is proved to have had the store open throughout this interval, on clock_now(). The
     * lock, an open store file and an open transport port each count. Both are 0 if the JVM has
     * none of the three. */
    Millis open_since, open_until;
} ProcessFacts;

typedef struct {
    Arena *arena; /* owns the texts and arrays below */
    Millis now;
    WallTime wall_now;
    const BrokerConfig *config;
    const Observations *observed; /* all observations, including failed and old ones */

    /* Each is NULL if its reading failed, is missing or is too old. */
    const ProcessTable *table;
    const StoreSample *store;
    const LogTail *log;
    const BrokerStats *stats;

    const BrokerStats *foreign_stats; /* Jolokia answers, but for another JVM */
    Locker locker;
    LogPhase phase;             /* LOG_SILENT if the log describes an earlier process */
    ProcessFacts main;          /* the process that the role describes */
    ARRAY(ProcessFacts) others; /* other JVMs on the host that use the same store */

    /* Set by role_judge(). */
    Role role;
    const char *why;
    bool proved_waiting; /* a standby is proved to wait, and does not merely lack the lock */
    bool awaits_answer;  /* the role is unknown only until an answer arrives */
    bool log_is_ahead;   /* the log has a line that is newer than the process table */

    /* Set by recovery_judge(). Either may be NULL. */
    Recovery *recovery;
    Diagnosis *diagnosis;
} BrokerFacts;

/* How far the evidence supports one condition. */
typedef struct {
    Tristate result;
    bool pending;     /* the next polls may change `result`, so a one-shot command waits */
    const char *text; /* a clause that says why `result` is not YES */
} Proof;

/* Selects the evidence as of the snapshot's time, and leaves the role unset. The result borrows
 * from `config` and `observed`. */
BrokerFacts broker_facts_new(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                             const Observations *observed);

const BrokerXml *facts_xml(const BrokerFacts *facts); /* needs a table with an installation */
Adapter facts_adapter(const BrokerFacts *facts);      /* ADAPTER_UNKNOWN without a process table */

/* Returns NULL if the main process's locker has not been observed. */
const LockerState *facts_locker_state(const BrokerFacts *facts);

Millis locker_watched_for(const BrokerFacts *facts);

/* Whether a one-shot command should wait until the locker has been watched for `needed`: that time
 * has not passed yet, and is short enough to wait for. */
bool can_wait_for_proof(const BrokerFacts *facts, Millis needed);

/* The element of `both` at PEER_OF(), or NULL for a single broker. Every function that takes the
 * facts of a `peer` also takes NULL. */
const BrokerFacts *facts_peer(const Snapshot *snapshot, const BrokerFacts *both, size_t index);

/* Removes the peer's own process from `facts->others`, for a pair that runs on one host. */
void broker_facts_exclude_peer(BrokerFacts *facts, const BrokerFacts *peer);

/* Whether the reading was requested within EVIDENCE_MAX_AGE, and since amqtop last resumed. */
bool reading_is_recent(const BrokerFacts *facts, const Reading *reading);

/* Whether a line was logged after the main process started. The main process must exist. */
bool logged_since_start(const BrokerFacts *facts, WallTime logged_at);

/* Like logged_since_start(), but the line is also at most `limit` old by the host's clock. */
bool logged_within(const BrokerFacts *facts, WallTime logged_at, Millis limit);

/* Whether the two brokers' configs lead to one and the same process. */
bool processes_coincide(const BrokerFacts *a, const ProcessFacts *in_a, const BrokerFacts *b,
                        const ProcessFacts *in_b);

/* The entry of /proc/locks for the store's current `lock` file, whoever owns it; or NULL. */
const FileLock *facts_store_lock(const BrokerFacts *facts);

/* The broker process with that pid, or NULL. `table` may be NULL. */
const Process *find_broker_process(const ProcessTable *table, Number pid);

/* The latest process table, however old; or NULL if that reading failed. */
const ProcessTable *observed_table(const Observations *observed);

/* The store's directory as the host shows it, or else as the log names it; or NULL. */
const char *observed_store(const Observations *observed);

/* The journal files as listed during the store recovery that is in progress, or NULL. */
const Journals *observed_journals(const Observations *observed);

/* Whether a request has gone unanswered for too long while the host itself kept answering. */
bool store_is_unresponsive(const BrokerFacts *facts);
bool jolokia_is_unresponsive(const BrokerFacts *facts);

/* Whether the log has not been read yet, and an answer may still come. Needs `facts->table`. */
bool log_is_awaited(const BrokerFacts *facts);

/* The latest Jolokia reading, even a failed or old one. NULL if there is none, or if it says
 * nothing about the broker because amqtop was suspended or the SSH tunnel was lost. */
const BrokerStats *last_jolokia_attempt(const BrokerFacts *facts);

/* How long Jolokia may take to answer: ANSWER_LIMIT, or longer if the host is slow. */
Millis jolokia_timeout(const Observations *observed);

#endif

/* The judged state of a pair at one instant: all that a view needs. A shared value. */
#ifndef AMQTOP_MODEL_SNAPSHOT_H
#define AMQTOP_MODEL_SNAPSHOT_H

#include "probes/config/pair.h"
#include "probes/model/catalog.h"
#include "probes/model/event.h"
#include "probes/model/markers.h"
#include "probes/model/mbeans.h"
#include "probes/model/recovery.h"
#include "probes/model/review.h"
#include "probes/model/unit.h"

typedef enum {
    ROLE_UNKNOWN,
    ROLE_ACTIVE,
    ROLE_STANDBY,
    ROLE_RECOVERING,
    ROLE_STARTING,
    ROLE_STOPPING,
    ROLE_HUNG,
    ROLE_DOWN,
} Role;

typedef enum {
    VERDICT_UNKNOWN,
    VERDICT_SPLIT_BRAIN,
    VERDICT_HEALTHY,
    VERDICT_NO_STANDBY,
    VERDICT_RECOVERING,
    VERDICT_NO_ACTIVE,
} Verdict;

/* One observation behind a role, in words. A broker has at most one for each source. */
typedef enum {
    EVIDENCE_SSH, /* only when that link is missing or failing */
    EVIDENCE_PROCESS,
    EVIDENCE_UNIT,
    EVIDENCE_LOCK,
    EVIDENCE_PORT,
    EVIDENCE_JOLOKIA,
    EVIDENCE_STORE,
    EVIDENCE_LOG,
    EVIDENCE_SOURCES,
} EvidenceSource;

typedef struct {
    const char *text; /* NULL if the source has nothing to say; may be a long sentence */
    Tone tone;
} Evidence;

/* The filesystem under the store, as one host sees it. */
typedef struct {
    const char *type;   /* such as nfs4; NULL if unknown, as are the next three */
    const char *source; /* such as filer:/export/amq */
    const char *point;
    const char *options;
    Number total_bytes, free_bytes;
} Filesystem;

/* Where a broker lives on its host. Each is NULL if unknown. */
typedef struct {
    const char *base, *config, *store, *log;
    const char *start;  /* the command that starts it */
    const char *origin; /* how these were found: "the process", "the unit activemq.service"... */
} BrokerPaths;

typedef struct {
    const char *name;
    Role role;
    const char *why; /* the role's reason as a clause that starts with the name: "mq-a serves" */
    Number pid;
    bool has_store_open; /* it holds the lock, the store's files or its transport port */
    bool owns_lock;
    /* History keeps neither of these two. */
    bool lockless;  /* it holds the store, and no lock keeps another broker out */
    Tristate waits; /* YES if it is proved to wait for the lock, and NO if it is past the lock */
    Number clients;
    Evidence evidence[EVIDENCE_SOURCES];
    BrokerPaths paths;
    Filesystem filesystem;
    const SystemdUnit *unit;    /* NULL unless it has a systemd unit whose state was read */
    const BrokerStats *stats;   /* NULL unless Jolokia has answered within the last seconds */
    const Recovery *recovery;   /* NULL unless it is opening the store, or failed to */
    const Diagnosis *diagnosis; /* why it is down or started again; NULL if it is neither */
    StoreIo io;
} Broker;

typedef struct {
    bool known;           /* false: `owns_lock` could be seen on neither broker */
    bool inferred;        /* from who serves, since no lock could be seen */
    WallTime acquired_at; /* the latest acquisition, by its winner's clock; or UNKNOWN */
} LockState;

typedef struct {
    const char *pair;
    Millis at;        /* when it was judged: ages are measured from here */
    WallTime wall_at; /* the same instant, as a date */
    Verdict verdict;
    const char *reason;
    /* The verdict is unknown, though one broker serves and the other holds nothing: it is not
     * proved that the first can store or the second take over. History does not keep this. */
    bool unproved;
    Tristate contested; /* two brokers write, or wrote, to the one store */
    bool stores_differ; /* the two hosts do not see one store; history does not keep this */
    Markers markers;
    LockState lock;
    Broker brokers[PAIR_SIZE];
    const Catalog *catalog;   /* never NULL */
    const Timeline *timeline; /* NULL until the first has been made, as is the review */
    const Review *review;
    const char *history_problem; /* why history is not being kept, and the mend; or NULL */
    bool wants_resample;         /* a suspicion that another look at both brokers would decide */
    bool settled;                /* each link has answered or failed: waiting would add nothing */
} Snapshot;

/* The words of the contract: "active", "split-brain". */
const char *role_name(Role role);
const char *verdict_name(Verdict verdict);
const char *evidence_source_name(EvidenceSource source);

Tone role_tone(Role role);
Tone verdict_tone(Verdict verdict);

/* Whether `contain` is the next step: two brokers write to the store, or they did and it has not
 * been marked. */
bool snapshot_needs_containment(const Snapshot *snapshot);

/* By the verdict, or critical while the store is contested. */
int snapshot_exit_code(const Snapshot *snapshot);

#endif

/* probes/model has the plain data that the other directories exchange. It does no I/O.
 *
 * The data flows one way. The probes fill in one broker's Observations (observations.h): its host
 * (host.h, store.h, log.h) and its MBeans (mbeans.h). probes/checks judges the observations of both
 * brokers into a Snapshot, which has the roles, the verdict, the lists (catalog.h), the events
 * (event.h) and the findings (review.h). Views, actions and the history read the Snapshot.
 *
 * A Snapshot is the state of a pair at one instant. It is a shared value (base/shared.h). To save a
 * new member in the history, add a row to history/schema_tables.c. */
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
    VERDICT_SINGLE,
} Verdict;

/* The sources of the evidence for a role. A broker has at most one line from each source. */
typedef enum {
    EVIDENCE_SSH,   /* only when SSH is not configured, or fails */
    EVIDENCE_SHELL, /* the same for a link other than SSH */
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

/* The paths of a broker on its host. Each is NULL if unknown. */
typedef struct {
    const char *base, *config, *store, *log;
    const char *start;  /* the command that starts the broker */
    const char *origin; /* how these were found: "the process", "the unit activemq.service"... */
} BrokerPaths;

typedef struct {
    const char *name;
    Role role;
    const char *why; /* the reason for the role, as a clause that starts with the broker's name */
    Number pid;
    bool has_store_open; /* the broker has the lock, the store's files or its OpenWire port */
    bool owns_lock;
    /* The history stores neither of these two. */
    bool lockless;  /* the broker has the store open, and no lock keeps another broker out */
    Tristate waits; /* YES if the broker is proved to wait for the lock; NO if it got the lock */
    Number clients;
    Evidence evidence[EVIDENCE_SOURCES];
    BrokerPaths paths;
    Filesystem filesystem;
    const SystemdUnit *unit;    /* NULL unless the broker has a unit whose state was read */
    const BrokerStats *stats;   /* NULL unless Jolokia has answered within the last seconds */
    const Recovery *recovery;   /* NULL unless the broker is opening the store, or failed to */
    const Diagnosis *diagnosis; /* why the broker is down or has restarted; otherwise NULL */
    StoreIo io;
} Broker;

typedef struct {
    bool known;           /* false: `owns_lock` could not be determined for either broker */
    bool inferred;        /* from which broker is active, since no lock was visible */
    WallTime acquired_at; /* when the lock was last acquired, by its owner's clock; or UNKNOWN */
} LockState;

typedef struct {
    const char *pair;
    Millis at;        /* when the snapshot was judged; ages are measured from this time */
    WallTime wall_at; /* the same instant, as a date */
    Verdict verdict;
    const char *reason;
    /* One broker is active and the other does not have the store open, yet the verdict is unknown:
     * there is no proof that the first can write to its store, or that the second can take over.
     * The history does not store this. */
    bool unproved;
    Tristate contested; /* two brokers write, or have written, to the same store */
    bool stores_differ; /* the two hosts see different stores; the history does not store this */
    bool single;        /* there is one broker; see BROKER_COUNT() */
    /* What shows that another broker uses the single broker's store now, as a clause; or NULL.
     * The history stores it only as part of `reason`. */
    const char *peer_sign;
    Markers markers;
    LockState lock;
    Broker brokers[PAIR_SIZE];
    const Catalog *catalog;   /* never NULL */
    const Timeline *timeline; /* this and `review` are NULL until the first has been made */
    const Review *review;
    const struct OldestMessages *oldest; /* only for `status --oldest`; otherwise NULL */
    const char *history_problem; /* why the history is not being saved, and the fix; or NULL */
    bool wants_resample; /* there is a suspicion that another poll of both brokers would decide */
    bool settled;        /* every connection has answered or failed, so waiting would add nothing */
} Snapshot;

/* The names that the JSON output and the history use, such as "active" and "split-brain". */
const char *role_name(Role role);
const char *verdict_name(Verdict verdict);
const char *evidence_source_name(EvidenceSource source);

Tone role_tone(Role role);
Tone verdict_tone(Verdict verdict);

/* The broker at PEER_OF(), or NULL if there is a single broker. */
const Broker *snapshot_peer(const Snapshot *snapshot, size_t index);
bool snapshot_peer_has_store(const Snapshot *snapshot, size_t index);

size_t snapshot_count_role(const Snapshot *snapshot, Role role);
size_t snapshot_active(const Snapshot *snapshot); /* NO_BROKER unless exactly one is active */

/* Whether the verdict is the best that these brokers can have: `healthy`, or `single`. */
bool verdict_is_good(Verdict verdict);

Events snapshot_events(const Snapshot *snapshot); /* borrowed; none if it has no timeline yet */

/* Whether `contain` is the next step: two brokers write to the store, or they did so and the store
 * is not marked as contested. */
bool snapshot_needs_containment(const Snapshot *snapshot);

/* The exit code follows the verdict, but is critical while the store is contested. */
int snapshot_exit_code(const Snapshot *snapshot);

#endif

/* What a broker reports about itself through Jolokia. BrokerStats and Inventory are shared
 * values. A Number that the broker did not report is UNKNOWN, and such a string is NULL. */
#ifndef AMQTOP_MODEL_MBEANS_H
#define AMQTOP_MODEL_MBEANS_H

#include "probes/base/arena.h"
#include "probes/base/number.h"
#include "probes/base/template.h"
#include "probes/model/reading.h"
#include "probes/model/transactions.h"
#include "probes/model/trend.h"

typedef enum { PRODUCT_NONE, PRODUCT_CLASSIC, PRODUCT_ARTEMIS } Product;

/* The Broker MBean and the JVM's figures. This small request is made every second. */
typedef struct {
    Reading reading;
    Product product;       /* PRODUCT_NONE: Jolokia answers, but has no broker MBean */
    const char *mbean;     /* the Broker MBean's name, as the agent gave it */
    const char *name;      /* the brokerName; known on a standby too */
    const char *broker_id; /* new at each start; NULL until the broker has started */
    const char *version;
    Tristate slave;  /* YES while the broker waits, recovers or shuts down */
    bool store_open; /* the broker is active or has a PersistenceAdapter MBean: it has the lock */
    const char *jvm; /* the Runtime MBean's name, PID@HOST */
    Number jvm_pid;
    WallTime jvm_started_at; /* or UNKNOWN */
    Number uptime_ms;        /* of the broker, including the time as a standby */
    Strings transports;      /* the connectors' URIs as configured, whether they listen or not */
    Strings connectors;      /* as MBeans name them, in the same order; not in the history */
    Number connections;
    Number connections_closed; /* since the start; the history does not store this */
    Number enqueued, dequeued; /* since the start, including advisory messages */
    Number store_percent, memory_percent, temp_percent;
    Number store_limit, memory_limit, temp_limit; /* bytes */
    Number heap_used, heap_max;                   /* bytes; some Jolokia policies deny these */

    /* This JVM has been active in every reading since the one that was answered at this time. 0 if
     * it is not active. */
    Millis active_since;
} BrokerStats;

typedef enum { DESTINATION_QUEUE, DESTINATION_TOPIC } DestinationKind;

typedef struct {
    DestinationKind kind;
    const char *name; /* the real name, not the MBean's encoding of it; never NULL */
    Template mbean;   /* see destination_mbean() */
    Number depth;     /* UNKNOWN for a topic, for which the broker keeps no depth */
    Number enqueued, dequeued, in_flight, expired;
    Number consumers, producers;
    Number memory_percent;
    Tristate paused;
    Tristate flow_control; /* without it, the memory limit blocks no producer */
    bool dlq_flag;         /* lost at every restart, so `dlq_name` counts too */
    bool dlq_name;
    bool advisory;
    Trend in, out, growth; /* messages */
    Number stored_bytes;   /* of the destination's messages that are still in the store */
    Number blocked_sends;  /* sends that had to wait for memory or store space */
    Number duplicates;     /* messages that the store returned twice; since ActiveMQ 5.16.4 */
} Destination;

/* The name of the destination's MBean, as the agent gave it. */
static inline const char *destination_mbean(Arena *arena, const Destination *destination)
{
    return template_fill(arena, destination->mbean, destination->name);
}

typedef struct {
    const char *client_id, *name; /* the real names; never NULL */
    const char *topic;
    const char *selector;
    Tristate online;
    Number pending, in_flight, enqueued, dequeued;
    Trend growth;      /* of `pending`, which excludes messages in flight */
    Number dispatched; /* like `dequeued`, it survives a disconnect but not a broker restart */
} Subscription;

/* One PersistenceAdapter MBean of a KahaDB. */
typedef struct {
    const char *path; /* the store's directory on the broker's host */
    Number journal_files;
    Number bytes; /* journal and index together */
} StoreBean;

/* An XA transaction that is neither committed nor rolled back. */
typedef struct {
    const char *xid;
    bool recovered;         /* the broker found it prepared when it started */
    TransactionWorks works; /* empty if no store lists it; the history does not store this */
} XaTransaction;

/* A queue that has no MBean, because another queue has the same MBean name. */
typedef struct {
    const char *hidden;
    const char *shared_name; /* as in the MBean's name */
} NameCollision;

/* How many attributes of each destination are read. The broker's work grows with their number. */
typedef enum {
    DETAIL_BRIEF,   /* enough to detect a backlog or blocked producers */
    DETAIL_COLUMNS, /* also in_flight, expired and producers */
    DETAIL_FULL,
} Detail;

/* The broker's lists. This larger request is made every few seconds, and only of an active
 * broker. */
typedef struct {
    Reading reading;
    Detail detail;       /* the other attributes are copied from earlier readings */
    Millis full_read_at; /* when all attributes were last read; 0 if a destination is newer */
    const char *broker_id;
    ARRAY(Destination) destinations;   /* sorted by kind, then strcmp of the name */
    ARRAY(Subscription) subscriptions; /* durable ones, sorted by client id, then name */
    ARRAY(StoreBean) stores;
    bool has_destinations, has_subscriptions, has_stores; /* false: that list could not be read */
    const char *caveat;   /* why a list is missing or may be incomplete, or NULL */
    Trend in, out;        /* messages, over all destinations except advisory topics */
    Number hidden_queues; /* queues without an MBean at `hidden_counted_at`; see `caveat` */
    ARRAY(NameCollision) collisions; /* found by that count; may be incomplete */
    Millis hidden_counted_at;
    ARRAY(XaTransaction) transactions; /* sorted by xid */
    bool has_transactions;
    Number gc_ms; /* the JVM's total GC pause time since it started */

    /* These are read only while the scheduler has several journal files. The history stores none of
     * them. */
    Tristate has_jobs;
    const char *next_job; /* when the first job is due, as the broker formats it */
    Number jobs;          /* as of `jobs_at`; UNKNOWN if counting would load the broker */
    Millis jobs_at;       /* when a count was last considered; 0 if never */

    /* The history stores none of these three. */
    Number connections_closed;     /* as in the BrokerStats of that time */
    Trend closing;                 /* of `connections_closed` */
    const struct Clients *clients; /* as much as was needed (clients.h); or NULL */
} Inventory;

#endif

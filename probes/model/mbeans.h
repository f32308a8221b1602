/* What a broker says about itself over Jolokia. Pulse, Inventory and Browse are shared values.
 * A Number that the broker did not give is UNKNOWN, a string NULL. */
#ifndef AMQTOP_MODEL_MBEANS_H
#define AMQTOP_MODEL_MBEANS_H

#include "probes/base/arena.h"
#include "probes/base/number.h"
#include "probes/model/reading.h"
#include "probes/model/trend.h"

typedef enum { PRODUCT_NONE, PRODUCT_CLASSIC, PRODUCT_ARTEMIS } Product;

/* The small request of each second: the Broker MBean and the JVM. */
typedef struct {
    Reading reading;
    Product product;       /* NONE: Jolokia answers, and has no broker MBean */
    const char *mbean;     /* the Broker MBean's name, as the agent gave it */
    const char *name;      /* the brokerName; known on a standby too */
    const char *broker_id; /* new at each start; NULL until the broker has started */
    const char *version;
    Tristate slave;  /* YES while it waits, recovers or shuts down */
    bool store_open; /* it serves, or has a PersistenceAdapter MBean: it is past the lock */
    const char *jvm; /* the Runtime MBean's name, PID@HOST */
    Number jvm_pid;
    WallTime jvm_started_at; /* or UNKNOWN */
    Number uptime_ms;        /* of the broker, waiting included */
    Strings transports;      /* the URIs as configured, listening or not */
    Number connections;
    Number enqueued, dequeued; /* since the start, advisories included */
    Number store_percent, memory_percent, temp_percent;
    Number store_limit, memory_limit, temp_limit; /* bytes */
    Number heap_used, heap_max;                   /* bytes; some policies deny these */

    /* This JVM has been serving in every pulse since the one answered then; 0 if it is not. */
    Millis active_since;
} BrokerStats;

typedef enum { DESTINATION_QUEUE, DESTINATION_TOPIC } DestinationKind;

typedef struct {
    DestinationKind kind;
    const char *name;  /* the real one, never NULL */
    const char *mbean; /* as the agent gave it */
    Number depth;      /* UNKNOWN for a topic: the broker does not keep it */
    Number enqueued, dequeued, in_flight, expired;
    Number consumers, producers;
    Number memory_percent;
    Tristate paused;
    Tristate flow_control; /* without it, the memory limit blocks no producer */
    bool dlq_flag;         /* lost at every restart, so dlq_name counts too */
    bool dlq_name;
    bool advisory;
    Trend in, out, growth; /* messages */
    Number stored_bytes;   /* of its messages that the store still holds */
    Number blocked_sends;  /* that had to wait for room */
    Number duplicates;     /* that the store gave twice; from 5.16.4 */
} Destination;

typedef struct {
    const char *client_id, *name; /* the real ones, never NULL */
    const char *topic;
    const char *selector;
    Tristate online;
    Number pending, in_flight, enqueued, dequeued;
    Trend growth;      /* of `pending`, which leaves out those in flight */
    Number dispatched; /* like `dequeued`, it outlasts a disconnect but not the broker */
} Subscription;

/* One PersistenceAdapter MBean of a KahaDB. */
typedef struct {
    const char *path; /* the store's folder on the broker's host */
    Number journal_files;
    Number bytes; /* journal and index together */
} StoreBean;

/* An XA transaction that is neither committed nor rolled back. */
typedef struct {
    const char *xid;
    bool recovered; /* the broker found it prepared when it started */
} XaTransaction;

/* A queue whose MBean name another has taken. */
typedef struct {
    const char *hidden;
    const char *shared_name; /* as in the MBean's name */
} NameCollision;

/* How much is read of each destination. The broker's time grows with the attributes asked for. */
typedef enum {
    DETAIL_BRIEF,   /* what tells of a backlog, or of blocked producers */
    DETAIL_COLUMNS, /* also in_flight, expired and producers */
    DETAIL_FULL,
} Detail;

/* The larger request of every few seconds. Only a broker that serves has one. */
typedef struct {
    Reading reading;
    Detail detail; /* the other figures are carried on from earlier readings */
    Millis
        full_read_at; /* when all of them were last asked for; 0 if a destination has come since */
    const char *broker_id;
    ARRAY(Destination) destinations;   /* sorted by kind, then strcmp of the name */
    ARRAY(Subscription) subscriptions; /* durable ones, sorted by client id, then name */
    ARRAY(StoreBean) stores;
    bool has_destinations, has_subscriptions, has_stores; /* false: that list could not be read */
    const char *caveat;   /* why a list is missing or may be incomplete, or NULL */
    Trend in, out;        /* messages, over all destinations but advisories */
    Number hidden_queues; /* that have no MBean, as counted at `hidden_counted_at`; `caveat` tells
                             of them */
    ARRAY(NameCollision) collisions; /* as found then; it may not be all of them */
    Millis hidden_counted_at;
    ARRAY(XaTransaction) transactions; /* sorted by xid */
    bool has_transactions;
    Number gc_ms; /* for which the JVM has paused to collect garbage, since it started */

    /* Read only while the scheduler has several journal files. History keeps none of these. */
    Tristate has_jobs;
    const char *next_job; /* if so, when the first is due, in the broker's words */
    Number jobs;          /* as counted at `jobs_at`; UNKNOWN if that would load the broker */
    Millis jobs_at;       /* when a count was last considered; 0 if none has been */
} Inventory;

typedef struct {
    const char *name, *value;
} MessageHeader;

typedef struct {
    const char *id;
    WallTime sent_at;             /* or UNKNOWN */
    const char *origin;           /* such as queue://orders; NULL if it was never dead-lettered */
    const char *cause;            /* as the broker wrote it, or NULL */
    ARRAY(MessageHeader) headers; /* the JMS headers, then the properties by name */
    const char *body_kind;        /* text, bytes, map, blob, "object or stream", "not fetched" */
    const char *body;             /* as text; NULL if JMX gives none */
    bool body_cut;
} Message;

/* The messages that share an origin and a cause, once ids and numbers are taken out of it. */
typedef struct {
    const char *origin, *cause; /* never NULL */
    ARRAY(const Message *) messages;
    WallTime oldest, newest; /* or UNKNOWN */
} MessageGroup;

/* The head of a queue, as far as JMX shows it. */
typedef struct {
    Reading reading;
    Number depth; /* a sample, if this is more than `messages.count` */
    ARRAY(Message) messages;
    ARRAY(MessageGroup) groups; /* largest first */
    const char *caveat;         /* why the messages have no bodies, or NULL */
} Browse;

#endif

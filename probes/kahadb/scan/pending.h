/* The messages of a store and who has yet to take them, kept as a broker's index keeps them. */
#ifndef AMQTOP_KAHADB_SCAN_PENDING_H
#define AMQTOP_KAHADB_SCAN_PENDING_H

#include "probes/base/arena.h"
#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/scan/file_summary.h"

typedef struct {
    Fingerprint id;
    WallTime sent_at;
    JournalPos pos;
    uint32_t size;
    uint32_t destination,
        position;             /* its destination's number, and its place among that one's members */
    unsigned references : 30; /* a queue, or so many subscriptions; 0 once it has gone */
    unsigned
        outcome_unknown : 1; /* its transaction ended, and the record of how has been deleted */
    unsigned old_layout : 1; /* as openwire_has_old_layout() has it */
} PendingMessage;

/* What the index has and the books cannot, and the other way round. */
typedef struct {
    Number lost;         /* in damaged or missing files */
    Number not_in_index; /* still pending here, since that index is not believed */
    bool indexed;        /* the index has the destination or subscription itself */
    bool deleted;        /* it had been deleted, by that index */
} IndexComparison;

typedef struct DestinationState DestinationState;

/* A durable subscription on one topic. */
typedef struct {
    const char *name; /* as in a Deed */
    const char *key;  /* CLIENT:NAME */
    DestinationState *destination;
    bool active;
    bool old_layout; /* of its record */
    JournalPos record;
    size_t base; /* the position of the first bit */
    Buf bits;    /* set for the members that it has yet to take */
    Number pending;
    IndexComparison vs_index;
} SubscriptionState;

/* A destination. */
struct DestinationState {
    const char *name;
    uint32_t number;
    bool is_topic, exists;
    JournalPos last_record;  /* by its last record */
    ARRAY(uint32_t) members; /* its postings, in order */
    ARRAY(SubscriptionState *) subscriptions;
    Number pending;
    Number id_bytes; /* of all its members */
    IndexComparison vs_index;
};

typedef struct {
    Arena *arena;
    ARRAY(PendingMessage) messages; /* in the order in which they took effect */
    ARRAY(DestinationState *) destinations;
    NameTree destination_names, subscription_names;
    uint32_t *slots; /* a hash table of the latest posting of each id and home, from 1 */
    size_t slot_count;
} PendingSet;

void pending_init(PendingSet *set, size_t expected_messages);
void pending_free(PendingSet *set);

/* Both make what is not there yet, as neither existing nor active. */
DestinationState *pending_destination(PendingSet *set, const char *name);
SubscriptionState *pending_subscription(PendingSet *set, DestinationState *destination,
                                        const char *key);

/* The pending message, or NULL. Postings move when one is added. */
PendingMessage *pending_find(const PendingSet *set, const DestinationState *destination,
                             Fingerprint id);

void pending_add(PendingSet *set, DestinationState *destination, const RecordSummary *record,
                 JournalPos pos);
void pending_add_unknown(PendingSet *set, DestinationState *destination,
                         const RecordSummary *record, JournalPos pos);

/* `subscription` is NULL for a queue; for a topic, NULL takes it from all. */
void pending_release(PendingSet *set, PendingMessage *message, SubscriptionState *subscription);
void pending_retain(PendingSet *set, PendingMessage *message, SubscriptionState *subscription);

void pending_subscribe(PendingSet *set, SubscriptionState *subscription, JournalPos record,
                       bool retroactive);
void pending_unsubscribe(PendingSet *set, SubscriptionState *subscription);
void pending_remove_destination(PendingSet *set, DestinationState *destination);

bool subscription_has_pending(const SubscriptionState *subscription, const PendingMessage *message);

#endif

/* The pending messages of a store, and the queue or the subscriptions that each is pending for,
 * kept as the broker's index keeps them. A message is never removed from `messages`; it only loses
 * its references. So an index into that array stays valid, and the order of delivery is the order
 * of the array. */
#ifndef AMQTOP_KAHADB_SCAN_PENDING_H
#define AMQTOP_KAHADB_SCAN_PENDING_H

#include "probes/base/arena.h"
#include "probes/base/name_tree.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/scan/file_summary.h"

typedef struct {
    Fingerprint id;
    WallTime sent_at;
    JournalPos pos;
    uint32_t size;
    /* The number of the message's destination, and the message's index in its `members`. */
    uint32_t destination, position;
    /* How many backlogs have the message: 1 on a queue, and 0 once it has been consumed. */
    unsigned references : 30;
    unsigned outcome_unknown : 1; /* its transaction's commit or rollback has been deleted */
    unsigned old_layout : 1;      /* see openwire_has_old_layout() */
} PendingMessage;

/* How a queue or a subscription differs between db.data and the replay. */
typedef struct {
    Number lost; /* messages that the index has in damaged or missing files */
    /* Messages that the index lacks, and that stay because the index is not trusted. */
    Number not_in_index;
    bool indexed; /* the index has the destination or subscription itself */
    bool deleted; /* the index shows that it was deleted */
} IndexComparison;

typedef struct DestinationState DestinationState;

/* A durable subscription on one topic. */
typedef struct {
    const char *name; /* the topic's name, a newline, and the key */
    const char *key;  /* CLIENT:NAME */
    DestinationState *destination;
    bool active;
    bool old_layout; /* of the subscription's record */
    JournalPos record;
    size_t base; /* the index in the topic's `members` that the first bit stands for */
    Buf bits;    /* a bit for each member, set if that message is pending */
    Number pending;
    IndexComparison vs_index;
} SubscriptionState;

/* A queue or a topic. */
struct DestinationState {
    const char *name;
    uint32_t number;
    bool is_topic, exists;
    JournalPos last_record;  /* not counting ack compaction's copies */
    ARRAY(uint32_t) members; /* indexes into the set's `messages`, in order */
    ARRAY(SubscriptionState *) subscriptions;
    Number pending;
    Number id_bytes; /* the total length of the members' message ids */
    IndexComparison vs_index;
};

typedef struct {
    Arena *arena;
    ARRAY(PendingMessage) messages; /* in the order in which they took effect */
    ARRAY(DestinationState *) destinations;
    NameTree destination_names, subscription_names;
    /* A hash table by destination and id. A slot is 0, or 1 plus the latest message's index. */
    uint32_t *slots;
    size_t slot_count;
} PendingSet;

void pending_init(PendingSet *set, size_t expected_messages);
void pending_free(PendingSet *set);

/* Frees the hash table, of 8 to 16 bytes a message. The set can then only be listed and freed. */
void pending_free_slots(PendingSet *set);

/* Each finds the entry, or creates it with `exists` or `active` false. */
DestinationState *pending_destination(PendingSet *set, const char *name);
SubscriptionState *pending_subscription(PendingSet *set, DestinationState *destination,
                                        const char *key);

/* Returns NULL unless the message is pending. Adding a message invalidates the pointer. */
PendingMessage *pending_find(const PendingSet *set, const DestinationState *destination,
                             Fingerprint id);

/* Adds a message to a queue, or to every active subscription of a topic. It does nothing if the id
 * is pending there already. */
void pending_add(PendingSet *set, DestinationState *destination, const RecordSummary *record,
                 JournalPos pos);

/* Adds a message that is not pending, but that the index may yet show to have been committed. */
void pending_add_unknown(PendingSet *set, DestinationState *destination,
                         const RecordSummary *record, JournalPos pos);

/* These remove a message from one backlog, and put it into one. `subscription` is NULL for a queue.
 * For a topic's message, pending_release() with NULL removes it from every subscription. */
void pending_release(PendingSet *set, PendingMessage *message, SubscriptionState *subscription);
void pending_retain(PendingSet *set, PendingMessage *message, SubscriptionState *subscription);

/* A retroactive subscription also gets the topic's messages that are pending for any other. */
void pending_subscribe(PendingSet *set, SubscriptionState *subscription, JournalPos record,
                       bool retroactive);
void pending_unsubscribe(PendingSet *set, SubscriptionState *subscription);
void pending_remove_destination(PendingSet *set, DestinationState *destination);

bool subscription_has_pending(const SubscriptionState *subscription, const PendingMessage *message);

/* Whether the message is pending for `subscription`, or with NULL, for any backlog. */
static inline bool backlog_has(const SubscriptionState *subscription, const PendingMessage *message)
{
    return subscription ? subscription_has_pending(subscription, message)
                        : message->references != 0;
}

#endif

/* What a merge produces: the messages for the new store, and the losses. */
#ifndef AMQTOP_ACTIONS_REPAIR_MERGE_RESULT_H
#define AMQTOP_ACTIONS_REPAIR_MERGE_RESULT_H

#include "actions/repair/record_index.h"

/* A record to write to the new store. */
typedef struct {
    const MessageRef *ref;              /* the best copy of the message */
    ARRAY(RepairDurable *) pending_for; /* on a topic: the subscriptions that get the message */
    JournalPos effective_pos; /* where it took effect in its journal; 0 if only memory had it */
    WallTime sort_time;
    Number spooled_at; /* set while the new journal is written */
    uint32_t spooled_bytes;
    unsigned found_in;
    bool has_add; /* the store has its add, not just an update, and so its place in the queue */
    bool maybe_duplicate;   /* it may have been consumed already */
    bool consumers_unknown; /* not a likely duplicate, but a broker with unknown consumers had it */
    bool overtaken;         /* a later message of the same producer has been consumed */
    bool has_earlier_ack;   /* its queue has an ack of another send of the same id */
    bool in_open_transaction; /* a transaction with an unknown outcome sent or acknowledged it */
    const RepairTransaction *sent_in; /* or NULL */
} KeptMessage;

typedef ARRAY(KeptMessage) KeptMessages;

/* A run of one producer's messages that no source has intact. */
typedef struct {
    const RepairDestination *destination; /* NULL for a gap of a producer that has several */
    const char *producer;
    Number first, last; /* sequence numbers */
    WallTime from, to;  /* either may be UNKNOWN */
    /* Damaged records name these messages. Otherwise they are only a gap in the sequence. */
    bool is_known;
} Loss;

typedef struct {
    KeptMessages messages; /* to deliver; by destination, and then in their new order */
    KeptMessages prepared; /* the adds and acks of prepared XA transactions, by transaction */
    ARRAY(Loss) losses;
    LossBounds lost;
    Number lost_unattributed; /* the estimate for the gaps whose destination is unknown */
    Number bytes;             /* the approximate size of the new journals */
    Number damaged_bytes;     /* in the present store */
    Number damaged_messages;  /* how many of average size would fit in those bytes; or UNKNOWN */
} MergeResult;

/* Whether the present store lacks the message, so that the report lists it as re-sent. */
static inline bool message_is_resent(const KeptMessage *message)
{
    return !(message->found_in & IN_STORE);
}

#endif

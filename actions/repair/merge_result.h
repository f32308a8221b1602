/* What a merge produces: the messages for the new store, and the losses. */
#ifndef AMQTOP_ACTIONS_REPAIR_MERGE_RESULT_H
#define AMQTOP_ACTIONS_REPAIR_MERGE_RESULT_H

#include "actions/repair/record_index.h"

/* A record to carry over. */
typedef struct {
    const MessageRef *ref;              /* the best one */
    ARRAY(RepairDurable *) pending_for; /* on a topic, the subscriptions that lack it */
    JournalPos effective_pos; /* where it took effect in its journal; 0 if only memory had it */
    WallTime sort_time;
    Number spooled_at; /* while the new journal is being made */
    uint32_t spooled_bytes;
    unsigned found_in;
    bool has_add; /* the store has its add, and not only an update: so its place in the queue */
    bool maybe_duplicate;   /* it may have been delivered before */
    bool consumers_unknown; /* not doubtful, but a broker whose consumers were never seen had it */
    bool overtaken;         /* a later message of its producer has been consumed already */
    bool has_earlier_ack;   /* on its queue, of another send of the same id */
    bool in_open_transaction; /* it was sent or acknowledged in one whose outcome is not known */
    const RepairTransaction *sent_in; /* or NULL */
} KeptMessage;

typedef ARRAY(KeptMessage) KeptMessages;

/* A run of one producer's messages that no source has intact. */
typedef struct {
    const RepairDestination *destination; /* NULL for a gap of a producer that sends to several */
    const char *producer;
    Number first, last; /* sequence numbers */
    WallTime from, to;  /* either may be UNKNOWN */
    bool is_known;      /* by a damaged record, and so known; else only a gap in the sequence */
} Loss;

typedef struct {
    KeptMessages messages; /* to deliver: by destination, then in their new order */
    KeptMessages prepared; /* the adds and acks of prepared XA transactions, by transaction */
    ARRAY(Loss) losses;
    LossBounds lost;
    Number lost_unattributed; /* in the gaps whose destination is not known */
    Number bytes;             /* about, of the new journals */
    Number damaged_bytes;     /* in the store as it is now */
    Number damaged_messages;  /* of average size, that would fit in them; or UNKNOWN */
} MergeResult;

/* Whether the present store lacks the message, so that the report lists it as re-sent. */
static inline bool message_is_resent(const KeptMessage *message)
{
    return !(message->found_in & IN_STORE);
}

#endif

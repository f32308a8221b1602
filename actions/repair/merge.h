/* The judgement on a docket: what the new store is to hold, in what order, and what is lost.
 *
 * A message does not come back if any source shows that very send acknowledged, or if the
 * survivor's export held it and a complete fresh browse does not. Any other is delivered. */
#ifndef AMQTOP_ACTIONS_REPAIR_MERGE_H
#define AMQTOP_ACTIONS_REPAIR_MERGE_H

#include "actions/repair/record_index.h"

/* A record to carry over. */
typedef struct {
    const MessageRef *copy;             /* the best one */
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
    bool named;         /* by a damaged record, and so known; else only a gap in the sequence */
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

/* Closes the docket, and fills in its judgements anew. The result lasts as long as the docket. */
MergeResult merge_sources(RecordIndex *index);

/* Whether the store as it is now lacks it, so that it counts as re-sent. */
bool message_is_resent(const KeptMessage *message);

Number messages_to_deliver(const RepairDestination *destination);

/* Whether the new store is to have it, even if it is empty. */
bool destination_is_kept(const RecordIndex *index, const RepairDestination *destination);

/* The parts of merge_sources(). */

/* The mentions of one message on one destination. */
typedef struct {
    const MessageRef *items;
    size_t count;
    unsigned found_in; /* intact */
} MessageRefs;

/* Steps to the next message, from a zeroed dossier. */
bool message_refs_next(const RecordIndex *index, MessageRefs *refs);

/* Whether it may have been sent while, or since, two brokers wrote. */
bool may_be_since_split(const RecordIndex *index, WallTime sent_at);
bool is_surely_since_split(const RecordIndex *index, WallTime sent_at); /* if clocks agree */

void resolve_transactions(RecordIndex *index);
void resolve_durables(RecordIndex *index);
void order_messages(MergeResult *merge);
void flag_duplicates(const RecordIndex *index, MergeResult *merge);
void bound_losses(RecordIndex *index, MergeResult *merge);
void estimate_losses(RecordIndex *index, MergeResult *merge);
void find_partial_transactions(RecordIndex *index, const MergeResult *merge);
void allow_for_scheduled_messages(RecordIndex *index, MergeResult *merge);

#endif

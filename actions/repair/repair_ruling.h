/* The judgement on a docket: what the new store is to hold, in what order, and what is lost.
 *
 * A message does not come back if any source shows that very send acknowledged, or if the
 * survivor's export held it and a complete fresh browse does not. Any other is delivered. */
#ifndef AMQTOP_ACTIONS_REPAIR_RULING_H
#define AMQTOP_ACTIONS_REPAIR_RULING_H

#include "actions/repair/repair_docket.h"

/* A record to carry over. */
typedef struct {
    const Mention *copy;      /* the best one */
    ARRAY(Durable *) owed_to; /* on a topic, the subscriptions that lack it */
    JournalPos rank;          /* where it took effect in its journal; 0 if only memory had it */
    WallTime sort_time;
    Number spooled_at; /* while the new journal is being made */
    uint32_t spooled_bytes;
    unsigned found_in;
    bool has_add;  /* the store has its add, and not only an update: so its place in the queue */
    bool doubtful; /* it may have been delivered before */
    bool consumers_unknown; /* not doubtful, but a broker whose consumers were never seen had it */
    bool overtaken;         /* a later message of its producer has been consumed already */
    bool has_earlier_ack;   /* on its queue, of another send of the same id */
    bool in_open_transaction; /* it was sent or acknowledged in one whose outcome is not known */
    const Deal *sent_in;      /* or NULL */
} Parcel;

typedef ARRAY(Parcel) Parcels;

/* A run of one producer's messages that no source has intact. */
typedef struct {
    const Lane *lane; /* NULL for a gap of a producer that sends to several */
    const char *producer;
    Number first, last; /* sequence numbers */
    WallTime from, to;  /* either may be UNKNOWN */
    bool named;         /* by a damaged record, and so known; else only a gap in the sequence */
} Loss;

typedef struct {
    Parcels parcels;  /* to deliver: by destination, then in their new order */
    Parcels prepared; /* the adds and acks of prepared XA transactions, by transaction */
    ARRAY(Loss) losses;
    LossBounds lost;
    Number missing_elsewhere; /* in the gaps whose destination is not known */
    Number bytes;             /* about, of the new journals */
    Number damaged_bytes;     /* in the store as it is now */
    Number damaged_messages;  /* of average size, that would fit in them; or UNKNOWN */
} Ruling;

/* Closes the docket, and fills in its judgements anew. The result lasts as long as the docket. */
Ruling ruling_make(Docket *docket);

/* Whether the store as it is now lacks it, so that it counts as re-sent. */
bool parcel_is_resent(const Parcel *parcel);

Number lane_delivers(const Lane *lane);

/* Whether the new store is to have it, even if it is empty. */
bool lane_lives(const Docket *docket, const Lane *lane);

/* The parts of ruling_make(). */

/* The mentions of one message on one destination. */
typedef struct {
    const Mention *items;
    size_t count;
    unsigned found_in; /* intact */
} Dossier;

/* Steps to the next message, from a zeroed dossier. */
bool dossier_next(const Docket *docket, Dossier *dossier);

/* Whether it may have been sent while, or since, two brokers wrote. */
bool ruling_is_since_split(const Docket *docket, WallTime sent_at);
bool ruling_is_surely_since_split(const Docket *docket, WallTime sent_at); /* if clocks agree */

void ruling_settle_deals(Docket *docket);
void ruling_settle_durables(Docket *docket);
void ruling_order(Ruling *ruling);
void ruling_flag_duplicates(const Docket *docket, Ruling *ruling);
void ruling_bound_losses(Docket *docket, Ruling *ruling);
void ruling_count_losses(Docket *docket, Ruling *ruling);
void ruling_find_partial_transactions(Docket *docket, const Ruling *ruling);
void ruling_allow_for_scheduled_messages(Docket *docket, Ruling *ruling);

#endif

/* What became of some messages, according to the journals that remain. */
#ifndef AMQTOP_MODEL_TRACE_H
#define AMQTOP_MODEL_TRACE_H

#include "probes/model/message.h"

typedef enum {
    COPY_UNKNOWN,
    COPY_PENDING,
    COPY_ACKNOWLEDGED,
    COPY_DEAD_LETTERED,
    COPY_REJECTED, /* and no dead letter was found */
    COPY_EXPIRED,
    COPY_MOVED,
    COPY_RETRIED,
    COPY_REMOVED,  /* by a purge, or over JMX */
    COPY_DELETED,  /* with its queue or subscription */
    COPY_FILTERED, /* by the subscription's selector */
    COPY_ROLLED_BACK,
    COPY_UNCOMMITTED,
    COPY_PUBLISHED, /* to a topic, and the journals name no subscription that had it */
} CopyState;

/* One stay of a message in a queue or a durable subscription. */
typedef struct {
    const char *id;
    const char *destination;  /* queue://orders or topic://prices */
    const char *subscription; /* CLIENT:NAME, or NULL */
    const char *store;        /* its path */
    WallTime arrived_at;      /* by the broker's clock; UNKNOWN if that record has been deleted */
    const char *origin;       /* where the broker took it from, or NULL */
    const char *previous_id;  /* if amqtop sent it again; or NULL */
    const char *cause;        /* of a dead letter, or NULL */

    CopyState state;
    const char *text;     /* the state, as a sentence */
    const char *went_to;  /* a destination, or NULL */
    const char *consumer; /* the id of the one that acknowledged it, or NULL */
    /* A journal has no time for an acknowledgement, so these come from its neighbours. */
    WallTime left_after, left_before; /* or UNKNOWN */
    Number rollbacks;                 /* of transactions that had acknowledged it */
} MessageCopy;

/* A message with all its copies, also those that amqtop has sent under other ids. */
typedef struct {
    const char *id;         /* of the first copy */
    const Message *message; /* with the start of the body; NULL if only acknowledgements remain */
    ARRAY(MessageCopy) copies; /* in the order of their arrival */
} TracedMessage;

/* The clean-up deletes files in any order, so the journals are whole only from their last gap on.
 */
typedef struct {
    const char *path;
    WallTime oldest;         /* the earliest arrival that remains; or UNKNOWN */
    WallTime complete_since; /* no later record has been deleted; UNKNOWN if `never_cleaned` */
    bool never_cleaned;      /* every file since db-1.log remains */
} JournalSpan;

typedef struct {
    const char *query;
    ARRAY(TracedMessage) messages;
    Number more_matches; /* records that match, of messages beyond the limit */
    ARRAY(JournalSpan) stores;
    JournalSpan span; /* of all the stores together; it has no `path` */
    Strings caveats;  /* what the journals cannot show, each a sentence */
} Trace;

const char *copy_state_name(CopyState state); /* as in the JSON output: "dead-lettered" */

#endif

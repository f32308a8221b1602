/* Takes what a selector matches off a queue, as far into it as the broker's memory reaches.
 *
 * A consumer is only given what has been paged in, and the broker stops paging once a page of
 * messages waits unwanted. But each new browser makes it page in one more, and shows whether a
 * match is there. So a sweep browses until it sees one, consumes until none comes, and starts over.
 * What does not match is never delivered. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_MESSAGES_CONSUME_MATCHES_H
#define AMQTOP_ACTIONS_MESSAGES_CONSUME_MATCHES_H

#include "actions/messages/queue_session.h"

typedef enum { BATCH_GONE, BATCH_STAYED, BATCH_IN_DOUBT } BatchFate;

/* What becomes of the messages. They leave in batches, each in one transaction. */
typedef struct {
    void *context;
    Number batch_messages, batch_bytes;
    bool (*add)(void *context, JmsMessage *message);
    bool (*seal)(void *context);                /* the last thing before the commit */
    void (*end)(void *context, BatchFate fate); /* of every batch that was begun */
    bool sends;     /* in that transaction, which a paused queue lacks */
    bool puts_back; /* into the same queue */
} BatchSink;

typedef struct {
    const char *selector;
    const BatchSink *sink;
    Number most;  /* or UNKNOWN */
    bool surplus; /* more than `most` may match */
    bool partial; /* messages stay, so the queue must end within its memory limit */
    Number total; /* for the progress; may be UNKNOWN */
    Number taken, in_doubt;
    bool read_failed; /* it failed while it looked for matches, not while it took some */
    Number consumed;  /* saved, and then consumed by somebody else before their removal */
} MatchConsumer;

bool consume_matches(QueueSession *session, MatchConsumer *matches);
bool match_consumer_is_done(const MatchConsumer *matches);

#endif

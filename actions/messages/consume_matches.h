/* Takes the messages that match a selector off a queue, as far into the queue as the broker's
 * memory reaches. A message that does not match is never delivered.
 *
 * A consumer alone would not find them all. It receives only what the broker has paged in, and the
 * broker stops paging once a full page of messages is waiting that no consumer wants. But each new
 * browser makes the broker page in one more page, and shows whether a match is in memory. So this
 * module browses until it sees a match, consumes until no more come, and starts over.
 *
 * For example, take pages of 200 and a queue of 1,000 messages, of which only number 650 matches.
 * At first, messages 1 to 200 are in memory. Two browses page in up to 600, and show nothing. The
 * third pages in up to 800 and shows number 650, which a consumer then takes. The fourth pages in
 * the rest and shows nothing, and since no message is left to page in, the work is done. */
#ifndef AMQTOP_ACTIONS_MESSAGES_CONSUME_MATCHES_H
#define AMQTOP_ACTIONS_MESSAGES_CONSUME_MATCHES_H

#include "actions/messages/queue_session.h"

typedef enum {
    BATCH_REMOVED,
    BATCH_STAYED,   /* the messages are certainly still in the queue */
    BATCH_IN_DOUBT, /* the commit was sent, and no reply came */
} BatchOutcome;

/* Receives the messages. They leave the queue in batches, with one transaction for each batch. */
typedef struct {
    void *context;
    Number batch_messages, batch_bytes; /* a batch ends when it reaches either limit */
    bool (*add)(void *context, JmsMessage *message);
    bool (*before_commit)(void *context);             /* false rolls the batch back */
    void (*end)(void *context, BatchOutcome outcome); /* called for every batch that was begun */
    bool sends;    /* the sink sends within the transaction, so removal by JMX will not do */
    bool requeues; /* the sink sends to the queue that the messages come from */
} BatchSink;

typedef struct {
    const char *selector;
    const BatchSink *sink;
    Number max_count;    /* how many messages to take at most, or UNKNOWN for all */
    bool more_may_match; /* than `max_count` */
    bool partial;        /* other messages stay, so the queue must end within its memory limit */
    Number total;        /* for the progress display; may be UNKNOWN */
    bool lists_ids;      /* fill in `taken_ids` */

    /* The results, which add up over several calls. */
    Number taken, in_doubt;
    Strings taken_ids;
    Number consumed;  /* saved, but consumed by another client before amqtop removed them */
    bool read_failed; /* the failure came while searching for matches, not while taking them */
} MatchConsumer;

/* Returns true when it can take no more, even if matches remain out of reach. */
bool consume_matches(QueueSession *session, MatchConsumer *matches);

/* Whether `max_count` messages have been taken. */
bool match_consumer_is_done(const MatchConsumer *matches);

#endif

/* probes/messages reads the messages of a queue or a durable subscription, at any depth, and
 * without loading the broker. This header is its entry point. oldest.h has the age of many queues'
 * oldest messages, and trace.h follows a message through the journals.
 *
 * A reader lists the messages once, when it is opened, and numbers them from 0 in the order of
 * their arrival. It then reads any part of that list on demand. It takes the list from the first of
 * these sources that is safe and has every message:
 *
 *   a browse      of a short queue, if the broker would load next to nothing for it
 *   the journals  over SSH, which have only the persistent messages
 *
 * If neither has every message, the reader takes the best that is safe, down to the first page that
 * JMX shows, and says what is missing. Only one thread at a time may use a reader. */
#ifndef AMQTOP_MESSAGES_READER_H
#define AMQTOP_MESSAGES_READER_H

#include "probes/messages/pair_access.h"
#include "probes/model/message.h"
#include "probes/openwire/jms.h"

typedef struct MessageReader MessageReader;

/* `target` is queue://orders, or a durable subscription's CLIENT:NAME. `broker` need not be running
 * if its host can be reached. `access` must outlive the reader. NULL on failure. It may scan a
 * store, which is quick if the store has been scanned before. */
MessageReader *reader_open(const PairAccess *access, size_t broker, const char *target,
                           Error *error);
void reader_free(MessageReader *reader); /* takes NULL */

const MessageSource *reader_source(const MessageReader *reader); /* borrowed */

/* A message must pass every test that is not NULL. */
typedef struct {
    const char *selector; /* a JMS selector; one that cannot be evaluated exactly fails the read */
    const char *text;     /* see text_search.h */
    const char *id;       /* a JMSMessageID */
} MessageFilter;

/* A zeroed query reads every message, oldest first. */
typedef struct {
    MessageFilter filter;
    bool from_newest; /* go from the newest message to the oldest */
    Number skip;      /* begin this many positions from that end, whether they match or not */
    Number limit;     /* stop after this many matches; 0 for no limit */
} MessageQuery;

typedef struct {
    Number matched;
    Number next; /* the `skip` that continues the query; the source's `total` once it has ended */
    Number gone; /* messages that could not be read, or searched to their end */
} QueryResult;

/* The message lasts until the visitor returns. Returning false stops the read with `error`. */
typedef bool ReaderVisitor(void *context, const JmsMessage *message, Number position, Error *error);

/* Visits each match. `result` is filled in even on failure. */
bool reader_read(MessageReader *reader, MessageQuery query, ReaderVisitor *visit, void *context,
                 QueryResult *result, Error *error);

/* Copies the message with this JMSMessageID into the arena. ERROR_NOT_FOUND if the source lacks
 * it. A source with `is_preview` gives a message that is not fit to be sent again. */
bool reader_get(MessageReader *reader, Arena *arena, const char *id, JmsMessage *message,
                Error *error);

#endif

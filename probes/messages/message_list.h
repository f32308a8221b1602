/* Chooses the source for a reader, lists the messages from it, and says what it cannot see. */
#ifndef AMQTOP_MESSAGES_MESSAGE_LIST_H
#define AMQTOP_MESSAGES_MESSAGE_LIST_H

#include "probes/messages/live_queue.h"
#include "probes/messages/stored_backlog.h"
#include "probes/model/message.h"

typedef struct {
    Arena *arena;
    const char *target;
    MessageSource source;
    LiveQueue live; /* `live.row` is NULL unless a running broker reports the queue's counters */

    /* One of these two has the messages, and the other is zeroed. */
    BrowsedMessages browsed;
    StoredBacklog stored;
} MessageList;

/* The arguments are those of reader_open(). The caller closes the list even on failure. */
bool message_list_open(MessageList *list, const PairAccess *access, size_t broker,
                       const char *target, Error *error);
void message_list_close(MessageList *list);

#endif

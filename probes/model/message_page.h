/* What the jobs that read messages give to a view. */
#ifndef AMQTOP_MODEL_MESSAGE_PAGE_H
#define AMQTOP_MODEL_MESSAGE_PAGE_H

#include "probes/base/error.h"
#include "probes/model/message.h"

typedef struct {
    Number done, total; /* `total` may be UNKNOWN */
    const char *unit;   /* a constant; NULL until there are figures */
} ReadProgress;

/* The dead letters that have the same origin, and the same cause apart from ids and numbers. */
typedef struct {
    const char *origin, *cause; /* never NULL */
    Number count;
    Number matches;          /* of those, the ones that contain the text that was searched for */
    WallTime oldest, newest; /* or UNKNOWN */
} DlqGroup;

/* The messages of a queue or a durable subscription that a request selects. A shared value. */
typedef struct {
    Error error;
    const MessageSource *source; /* NULL until the messages have been listed */
    Millis listed_at;
    bool complete; /* nothing remains to be searched or counted */
    ReadProgress progress;

    /* The part that is loaded, oldest first. A message that has left the queue since it was listed
     * has only its position. */
    ARRAY(const Message *) messages;
    Number first; /* the index of messages.items[0] among the selected messages */
    Number total; /* the selected messages so far; UNKNOWN until they have been listed */

    ARRAY(DlqGroup) groups; /* instead of `messages`, if groups were asked for */
    Number ungrouped;       /* messages that are in no group, because there were too many groups */
    Number unread;          /* messages that a search or a count could not read */
} MessagePage;

#endif

/* Messages as a view shows them. */
#ifndef AMQTOP_MODEL_MESSAGE_H
#define AMQTOP_MODEL_MESSAGE_H

#include "probes/base/arena.h"
#include "probes/base/number.h"
#include "probes/model/reading.h"

typedef struct {
    const char *name, *value;
} MessageHeader;

typedef ARRAY(MessageHeader) MessageHeaders;

typedef struct {
    const char *id;
    WallTime sent_at;       /* or UNKNOWN */
    const char *origin;     /* such as queue://orders; NULL if it was never dead-lettered */
    const char *cause;      /* as the broker wrote it, or NULL */
    MessageHeaders headers; /* the JMS headers that are set, then the properties by name */
    const char *body_kind;  /* text, bytes, map, stream, object, blob or plain */
    /* The text, the bytes, a serialised object or a blob's URL, followed by a NUL; or NULL. */
    const char *body;
    size_t body_length;     /* of `body`, in bytes */
    MessageHeaders entries; /* in place of `body`: a map's by name, or a stream's by number */
    Number size;            /* of the body as the broker holds it, in bytes */
    bool body_cut;          /* `body` or `entries` is only the start */
    Number position;        /* from 0 for the oldest message of its queue */
} Message;

/* Where a list of messages came from, and what it lacks. */
typedef struct {
    const char *method; /* "browse", "journals" or "jmx" */
    const char *text;   /* such as "a browse of mq-a" or "the journals in /data/kahadb" */
    Number total;       /* messages in the list */
    Number depth;       /* as the broker counts them; or UNKNOWN */
    Tristate complete;  /* the list has every message that was pending throughout */
    bool lacks_newest;  /* the list is only the head of the queue */
    bool is_preview;    /* from JMX, which leaves out some bodies and cuts others short */
    Strings caveats;    /* what the source cannot see, each a sentence */
} MessageSource;

#endif

/* The body of a message: decompressed, and taken apart if it is a map or a stream. */
#ifndef AMQTOP_MESSAGES_BODY_H
#define AMQTOP_MESSAGES_BODY_H

#include "probes/openwire/jms.h"
#include "probes/openwire/properties.h"

enum { BODY_LIMIT = 64 * 1024 * 1024 }; /* the most bytes that are decompressed */

typedef struct {
    /* A text in Java's encoding, the bytes, a serialised object, a blob's URL, or the marshalled
     * entries of a map or a stream. It has no `data` if there is no body. */
    ByteSpan bytes;
    bool has_entries;
    PropertyWalk entries; /* a stream's have no names */
    bool cut;             /* it is longer than the limit, or could not be decompressed to its end */
} Body;

/* Decompresses about `limit` bytes at most. The result is in the arena, or borrows the message. */
Body body_read(Arena *arena, const JmsMessage *message, size_t limit);

#endif

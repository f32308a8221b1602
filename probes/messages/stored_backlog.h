/* The messages that the journals have pending for one queue or durable subscription. They are
 * usually in one store, but may be in several after mKahaDB's filters were changed, or if a
 * subscription has a wildcard. */
#ifndef AMQTOP_MESSAGES_STORED_BACKLOG_H
#define AMQTOP_MESSAGES_STORED_BACKLOG_H

#include "probes/messages/pair_stores.h"

typedef struct {
    StoreScanner *scanner;
    PendingIndexes messages;
} StoredPart;

/* A zeroed StoredBacklog is empty. */
typedef struct {
    KahaSource *source;
    ARRAY(StoredPart) parts; /* the stores that have the target, or else the first that was read */
    Number total;
    Number held; /* left out, as a browse does, since a prepared transaction has consumed them */
    bool exists; /* a store has the queue or the subscription, even with no messages */
} StoredBacklog;

/* Scans the stores, as `broker` sees them if it lists them. On failure `backlog` is zeroed. */
bool stored_backlog_open(StoredBacklog *backlog, const PairAccess *access, size_t broker,
                         const char *target, Error *error);
void stored_backlog_close(StoredBacklog *backlog); /* leaves it zeroed */

/* Gets a message in OpenWire, or no `data` if its record is gone. Returning false stops. */
typedef bool FrameVisitor(void *context, ByteSpan frame, Error *error);

/* Reads the `count` messages from position `first` on, or the same messages `backwards`. */
bool stored_backlog_read(const StoredBacklog *backlog, Number first, Number count, bool backwards,
                         FrameVisitor *visit, void *context, Error *error);

/* The position of the message with this id, as jms_id_key() gives it; or UNKNOWN. Does no I/O. */
Number stored_backlog_find(const StoredBacklog *backlog, const char *key);

#endif

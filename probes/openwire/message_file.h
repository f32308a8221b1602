/* Writes and reads the file of an export or a backup. It has a line of JSON for each message, after
 * a header that counts the lines. Every line has a checksum. Messages are numbered from 1. */
#ifndef AMQTOP_OPENWIRE_MESSAGE_FILE_H
#define AMQTOP_OPENWIRE_MESSAGE_FILE_H

#include "probes/base/number.h"
#include "probes/openwire/jms.h"

/* Where the messages came from. Any string may be NULL. */
typedef struct {
    const char *made_by; /* "purge" */
    const char *pair, *broker;
    const char *source; /* in words: "queue://orders", "the journals of /data/kahadb" */
    bool removes;       /* the messages are being taken off the broker: a backup */
    /* the durable subscription that had them, if `client_id` is set */
    JmsSubscription subscription;
} MessageOrigin;

/* Writing */

typedef struct MessageWriter MessageWriter;

/* Creates a file that only this user can read, and syncs it and its directory. It never replaces a
 * file. NULL on failure, which leaves no file. */
MessageWriter *message_writer_open(const char *path, const MessageOrigin *origin, Error *error);

/* Adds a message, which `restore` will send to its `destination`. The message counts only once it
 * has been synced. If this call or a sync fails, everything since the last sync is dropped, and the
 * file is valid as it was then. */
bool message_writer_add(MessageWriter *writer, const JmsMessage *message, Error *error);
bool message_writer_sync(MessageWriter *writer, Error *error);
Number message_writer_count(const MessageWriter *writer); /* added and not dropped */

/* For a backup, which is written before its messages are removed. The next sync records both calls.
 * "Settled" means that the first `count` messages have left the broker, except those that "stayed",
 * which `restore` skips. Later messages are in doubt: `restore` searches their queue, and sends
 * those that it does not find. */
void message_writer_settle(MessageWriter *writer, Number count);
void message_writer_stayed(MessageWriter *writer, Number first, Number count);

/* Syncs the file, and marks it as finished. Call this after a failure too. `shortfall` says why the
 * file lacks some of the requested messages, or is NULL. */
bool message_writer_finish(MessageWriter *writer, const char *shortfall, Error *error);
void message_writer_free(MessageWriter *writer); /* takes NULL; writes nothing */

/* Reading */

typedef struct {
    Number first, count;
} MessageRange;

typedef struct {
    const char *path;
    const char *id; /* random, and the same in a copy */
    MessageOrigin origin;
    WallTime made_at;
    bool finished; /* if not, its writer was killed or is still running */
    bool busy;     /* its writer is still running */
    Number count, settled;
    /* These two are known once the whole file has been read. */
    ARRAY(MessageRange) stayed; /* sorted */
    const char *shortfall;
} MessageFile;

typedef enum { MESSAGE_SAVED, MESSAGE_STAYED, MESSAGE_IN_DOUBT } MessageStatus;
MessageStatus message_file_status(const MessageFile *file, Number number);

/* The message lasts until the visitor returns. A visitor that gives false sets the error, and
 * reading stops. */
typedef bool MessageVisitor(void *context, const JmsMessage *message, Number number, Error *error);

/* Checks each line and visits each message in turn. `file` is filled in before the first visit. A
 * truncated or edited file is ERROR_MALFORMED, and the error names the line. That may be the last
 * line, so read the file through once before acting on it. */
bool message_file_read(Arena *arena, const char *path, MessageFile *file, MessageVisitor *visit,
                       void *context, Error *error);

#endif

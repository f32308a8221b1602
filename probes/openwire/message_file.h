/* The file that an export or a backup is: see docs/messages-file.md. Messages count from 1. */
#ifndef AMQTOP_OPENWIRE_MESSAGE_FILE_H
#define AMQTOP_OPENWIRE_MESSAGE_FILE_H

#include "probes/base/number.h"
#include "probes/openwire/jms.h"

/* Where the messages came from. Any string may be NULL. */
typedef struct {
    const char *made_by; /* "purge" */
    const char *pair, *broker;
    const char *source;           /* in words: "queue://orders", "the journals of /data/kahadb" */
    bool removes;                 /* the messages are being taken off the broker: a backup */
    JmsSubscription subscription; /* whose messages these are, if it has a client id */
} MessageOrigin;

/* Writing */

typedef struct MessageWriter MessageWriter;

/* Makes a new file, private to the user, and syncs it and its folder. It never replaces one. NULL
 * on failure, which leaves no file. */
MessageWriter *message_writer_open(const char *path, const MessageOrigin *origin, Error *error);

/* `restore` sends it to its `destination`. It counts only once it has been synced. If this or a
 * sync fails, all since the last sync is dropped, and the file is valid as it was then. */
bool message_writer_add(MessageWriter *writer, const JmsMessage *message, Error *error);
bool message_writer_sync(MessageWriter *writer, Error *error);
Number message_writer_count(const MessageWriter *writer); /* added and not dropped */

/* For a backup; both are written by the next sync. Settling says that the first `count` have left
 * the broker, but for those said to have stayed, which `restore` leaves out. The rest are in doubt:
 * it looks for them in their queue, and sends those that it does not find. */
void message_writer_settle(MessageWriter *writer, Number count);
void message_writer_stayed(MessageWriter *writer, Number first, Number count);

/* Syncs, and marks the file as ended by its writer. Call it after a failure too. `shortfall` says
 * why the file lacks some of what was asked for, or is NULL. */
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
    bool finished; /* if not, its writer was killed or is still at work */
    bool busy;     /* the latter */
    Number count, settled;
    /* These two are known once all of it has been read. */
    ARRAY(MessageRange) stayed; /* sorted */
    const char *shortfall;
} MessageFile;

typedef enum { MESSAGE_SAVED, MESSAGE_STAYED, MESSAGE_IN_DOUBT } MessageStatus;
MessageStatus message_file_status(const MessageFile *file, Number number);

/* The message lasts until it returns. If false it sets the error, and reading stops. */
typedef bool MessageVisitor(void *context, const JmsMessage *message, Number number, Error *error);

/* Checks each line and visits each message in turn; `file` is filled in before the first. A cut or
 * edited file is ERROR_MALFORMED and names the line, so read it through once before acting. */
bool message_file_read(Arena *arena, const char *path, MessageFile *file, MessageVisitor *visit,
                       void *context, Error *error);

#endif

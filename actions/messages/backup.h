/* The file into which an action saves messages before they leave the broker. */
#ifndef AMQTOP_ACTIONS_MESSAGES_BACKUP_H
#define AMQTOP_ACTIONS_MESSAGES_BACKUP_H

#include "actions/messages/consume_matches.h"
#include "probes/openwire/message_file.h"

#define NO_BACKUP "--no-backup"

typedef struct {
    Task *task;
    const char *path;
    MessageWriter *writer; /* NULL before backup_open() and after backup_discard() */
    Number settled;        /* messages whose outcome the file records */
    bool has_batch_in_doubt, closed;
    const JmxBroker *broker;      /* the broker that the messages are taken from */
    JmsSubscription subscription; /* has a client id only for `unsubscribe` */
    Strings queues;               /* the queues that messages were saved from */
    const char *topic;            /* the first topic that a message was saved from, or NULL */
    bool unpublished; /* no subscriber has got the messages of topics, so the undo publishes them */
} Backup;

/* Refuses --no-backup unless the pair's `allow` lists no-backup. */
extern const Guard GUARD_NO_BACKUP;

/* Chooses the path, and warns if its disk is too full for `bytes` of messages. */
bool backup_plan(Task *task, const char *subject, Number bytes, Backup *backup);

/* `origin` needs only its broker, source and subscription. */
bool backup_open(Backup *backup, MessageOrigin origin);

/* The same for the queues that are the operands, unless the file is open already. */
bool backup_open_for_queues(Backup *backup, const JmxBroker *broker);

/* The message is safe only after the writer has been synced. */
bool backup_add(Backup *backup, const JmsMessage *message);

/* Records whether the messages added since the last call have left the broker. */
void backup_settle(Backup *backup, BatchOutcome outcome);

/* Returns a sink that syncs each batch to the file before the batch is committed. */
BatchSink backup_sink(Backup *backup);

/* May be called twice, or on a backup that was never opened. */
bool backup_close(Backup *backup);

/* Deletes the file. Call this only if no message has left the broker. */
void backup_discard(Backup *backup);

/* Closes the file, and reports the commands that undo the action. `backup` may be all zeros. */
void backup_report(Task *task, Backup *backup);

#endif

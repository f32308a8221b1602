/* The one file into which a purge or an unsubscribe saves messages. Whatever gives false sets the
 * task's error. */
#ifndef AMQTOP_ACTIONS_BACKUP_H
#define AMQTOP_ACTIONS_BACKUP_H

#include "actions/messages/consume_matches.h"
#include "probes/openwire/message_file.h"

#define NO_BACKUP "--no-backup"

typedef struct {
    Task *task;
    const char *path;
    MessageWriter *writer; /* NULL until it has been opened, and once it is discarded */
    Number settled;
    bool doubtful, closed;
    const JmxBroker *broker;      /* that the messages are taken from */
    JmsSubscription subscription; /* whose messages these are, if it has a client id */
    Strings queues;               /* that messages were saved from */
} Backup;

/* False if --no-backup is given, and `allow` lacks its word. */
extern const Guard GUARD_NO_BACKUP;

/* Chooses the path, and warns if the disk has no room for that many bytes of messages. */
bool backup_plan(Task *task, const char *subject, Number bytes, Backup *backup);

/* `origin` needs only its broker, source and subscription. */
bool backup_open(Backup *backup, MessageOrigin origin);

/* It counts only once the writer has been synced. */
bool backup_add(Backup *backup, const JmsMessage *message);

/* Records what became of the messages that were added since the last call. */
void backup_settle(Backup *backup, BatchFate fate);

BatchSink backup_sink(Backup *backup); /* syncs each batch before it leaves the broker */

bool backup_close(Backup *backup);   /* may be called twice, or unopened */
void backup_discard(Backup *backup); /* only if nothing has left the broker */

/* Closes it, and prints the commands that undo the action. It may be zeroed, for none. */
void backup_report(Task *task, Backup *backup);

#endif

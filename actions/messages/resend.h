/* Sends the messages of a file, so that an interrupted run can resume without sending any twice.
 *
 * The progress is saved in two places. A file in the user's state directory is updated after each
 * commit. A receipt with the same counts is sent to a queue on the broker inside each transaction.
 * If amqtop dies, or loses the reply to a commit, the file may be one transaction behind; but the
 * receipt exists if and only if that transaction was committed. The next run reads both, and
 * resumes from the later one. The queue of receipts is removed once the file is up to date. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESEND_H
#define AMQTOP_ACTIONS_MESSAGES_RESEND_H

#include "actions/messages/send_check.h"
#include "probes/openwire/client.h"
#include "probes/openwire/message_file.h"

/* Sends a message again to its `destination`, under a new id, in the open transaction. Its old id
 * goes into ORIGINAL_ID_PROPERTY, and the fields that a broker set on it are cleared. Its headers,
 * body and other properties stay. `is_last` is as for send_memory_add(). */
bool resend_message(SendCheck *check, OpenWire *client, Arena *scratch, JmsMessage *message,
                    bool is_last);

/* A message keeps its AMQ_SCHEDULED_* properties if it reaches a queue while the broker has no
 * scheduler. A scheduler would delay, repeat or drop it when it is sent again. This marks it as the
 * scheduler marks what it has delivered already. */
void resend_bypass_scheduler(Task *task, size_t broker, Arena *scratch, JmsMessage *message);

typedef enum {
    RESEND_SEND,
    RESEND_OMIT,
    RESEND_DEFER, /* omit the message, and count it in `deferred` */
} ResendChoice;

typedef struct {
    const MessageFile *file; /* the result of reading the whole file */
    size_t broker;
    const char *name; /* sendings of one file under different names have separate progress */
    Number round; /* if it differs from the saved round, the sending starts from the beginning */

    /* Called once the progress has been saved, before the first message is sent; or NULL. */
    bool (*begin)(void *context);
    /* Called for each message that has yet to be sent, which it may change, using `scratch`. */
    ResendChoice (*choose)(void *context, Arena *scratch, JmsMessage *message, Number number);
    SendCheck *check; /* has had send_memory_expect() for each message, and is told of each send */
    void *context;
} ResendOptions;

typedef struct {
    Number round;
    Number through;        /* the messages up to this number have been sent or omitted */
    Number sent, deferred; /* among those */
    bool finished;
    bool unverified; /* it is finished, but the messages have not been read back */
    bool in_doubt;   /* the broker may have committed one more transaction */
    WallTime at;     /* when this was saved; 0 if no run has begun */
} ResendProgress;

/* Reads how far this user's earlier runs got. */
bool resend_progress_load(Task *task, const ResendOptions *resend, ResendProgress *progress);

const char *resend_progress_path(Task *task, const ResendOptions *resend);
bool resend_progress_save(const char *path, ResendProgress *progress, Error *error); /* sets `at` */

/* Sends the file in order, from where an earlier run stopped. Even on failure, `progress` is up to
 * date, and `sent` is how many messages this run is known to have sent. */
bool resend_file(Task *task, const ResendOptions *resend, ResendProgress *progress, Number *sent);

/* Describes the calls that resend_file() makes, for a step's `command`. */
const char *resend_command(Task *task, const ResendOptions *resend);

#endif

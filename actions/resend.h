/* Sending saved messages again. */
#ifndef AMQTOP_ACTIONS_RESEND_H
#define AMQTOP_ACTIONS_RESEND_H

#include "actions/task.h"
#include "probes/openwire/message_file.h"

#define ORIGINAL_ID_PROPERTY "amqtopOriginalId"

/* Readies a message for openwire_send(): its id goes into that property, and the traces of its last
 * journey go. Headers, body and the other properties stay. */
void resend_prepare(Arena *arena, JmsMessage *message, JmsDestination to);

typedef struct {
    const MessageFile *file; /* as a reading of all of it left it */
    size_t broker;
    const char *name; /* tells this sending of the file from any other; may be NULL */

    /* Sees each message that has yet to be sent, and may change it. False leaves it out. If this
     * is NULL, all go to their own destinations. */
    bool (*choose)(void *context, JmsMessage *message, Number number);
    void *context;
} Resending;

typedef struct {
    bool begun, finished;
    Number through;     /* the messages up to this one have been dealt with */
    Number sent;        /* by all runs together */
    Number maybe_twice; /* of those, as it was not known whether an interrupted commit was made */
    WallTime at;        /* of the latest change */
} ResendProgress;

/* How far this user's earlier runs got; zeroed if there were none. It changes nothing. */
bool resend_recall(Task *task, const Resending *resending, ResendProgress *progress);

/* For a step: sends the file in order, from where an earlier run ended, and nothing if that had
 * finished. `progress` is set whatever the outcome. */
bool resend_file(Task *task, const Resending *resending, ResendProgress *progress);

/* The calls that it makes, for the step's `command`. */
const char *resend_command(Task *task, const Resending *resending);

#endif

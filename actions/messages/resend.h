/* Sending saved messages again. */
#ifndef AMQTOP_ACTIONS_RESEND_H
#define AMQTOP_ACTIONS_RESEND_H

#include "actions/engine/task.h"
#include "probes/openwire/message_file.h"

#define ORIGINAL_ID_PROPERTY "amqtopOriginalId"
#define RECEIPT_QUEUE_PREFIX "amqtop.restore."

/* Readies a message for openwire_send(): its id goes into that property, and the traces of its last
 * journey go. Headers, body and the other properties stay. */
void resend_prepare(Arena *arena, JmsMessage *message, JmsDestination to);

typedef enum {
    RESEND_SEND,
    RESEND_OMIT,
    RESEND_HOLD, /* omit it, and count it */
} ResendChoice;

typedef struct {
    const MessageFile *file; /* as a reading of all of it left it */
    size_t broker;
    const char *name; /* tells this sending of the file from others */
    Number round;     /* with another than the one recalled, it starts afresh */

    bool (*begin)(void *context); /* once the progress is on record, and before any is sent */
    /* Sees each message that has yet to be sent, and may change it, using `scratch`. */
    ResendChoice (*choose)(void *context, Arena *scratch, JmsMessage *message, Number number);
    void (*note_sent)(void *context, const JmsMessage *message); /* with its new id */
    /* Asked before each transaction: how many bytes of the broker's memory it may take. */
    Number (*memory_allowance)(void *context);
    void *context;
} ResendOptions;

typedef struct {
    Number round;
    Number through;    /* the messages up to this one have been dealt with */
    Number sent, held; /* of those */
    bool finished;
    bool in_doubt; /* the broker may have one transaction more */
    WallTime at;   /* when this was so; 0 if nothing has been begun */
} ResendProgress;

/* How far this user's earlier runs got. It changes nothing. */
bool resend_recall(Task *task, const ResendOptions *resending, ResendProgress *progress);

/* For a step: sends the file in order, from where an earlier run ended. Whatever the outcome,
 * `progress` is set, and `sent` is how many this run is known to have sent. */
bool resend_file(Task *task, const ResendOptions *resending, ResendProgress *progress,
                 Number *sent);

/* The calls that it makes, for the step's `command`. */
const char *resend_command(Task *task, const ResendOptions *resending);

const char *resend_progress_path(Task *task, const ResendOptions *resending);
bool resend_progress_save(const char *path, ResendProgress *progress, Error *error);

#endif

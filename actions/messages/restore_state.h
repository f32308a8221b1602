/* The state of a `restore`: its file, and which of the messages go to which destination. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H

#include "actions/common/mbeans.h"
#include "actions/messages/resend.h"

/* A message that a purge saved, but may not have removed. */
typedef struct {
    Number number; /* its position in the file */
    const char *queue, *id;
    bool stayed; /* a browse has found it in its queue */
} InDoubtMessage;

typedef struct {
    Task *task;
    const JmxBroker *broker;
    const char *to; /* the queue for all messages, or NULL */
    Strings from;   /* only messages that were saved from these queues are sent; empty for all */
    MessageFile file;
    ResendOptions resend;
    ResendProgress progress;

    bool revives; /* expired messages are sent, without an expiry time */
    /* If `first.finished`, this run sends only the expired messages that that run skipped. */
    ResendProgress first;

    SendCheck check;
    ARRAY(InDoubtMessage) in_doubt;        /* sorted by number */
    Number planned, expired, stayed, sent; /* messages */
} Restore;

/* Returns the target that the message goes to, and adds it if it is new. */
SendTarget *restore_target_of(Restore *restore, const JmsMessage *message);

/* Whether this restore covers the message at position `number` of the file. */
bool restore_selects(const Restore *restore, const JmsMessage *message, Number number);

/* Reads and validates the whole file, into `restore->file`. */
bool restore_check_file(Restore *restore, const char *path);

/* Checks that the file is still intact, and is still the file that was planned. */
bool restore_check_again(Restore *restore);

/* Reads the file again, to find the targets and to count the messages that have yet to be sent. */
bool restore_count_messages(Restore *restore);

/* Returns a step that browses for the messages in `restore->in_doubt`. Those that are still in
 * their queue are not sent. */
Step restore_in_doubt_step(Restore *restore);

#endif

/* What the files of `restore` share. */
#ifndef AMQTOP_ACTIONS_RESTORE_H
#define AMQTOP_ACTIONS_RESTORE_H

#include "actions/messages/resend.h"

enum { RESTORE_TARGETS_SHOWN = 8 };

/* Where some of the file's messages go. */
typedef struct {
    JmsDestination destination;
    Number planned, sent;
    Number depth, enqueued; /* before the first was sent; UNKNOWN if they could not be read */
} RestoreTarget;

/* A message that a purge saved, and may not have removed. */
typedef struct {
    Number number;
    const char *queue, *id;
    bool stayed;
} RestoreDoubt;

typedef struct {
    Task *task;
    const char *to; /* a queue for all the messages, or NULL */
    MessageFile file;
    Resending resending;
    ResendProgress progress;

    bool revives;         /* expired messages are sent, with no expiry */
    ResendProgress first; /* if `finished`, this run is for the expired ones that that one left */

    ARRAY(RestoreTarget) targets;
    size_t last_target;
    ARRAY(RestoreDoubt) doubts; /* by number */
    Number planned, expired, stayed, sent;
} Restoration;

/* restore_survey.c. The first reads all of the file, and the second what it has yet to send. */
bool restore_check_file(Restoration *restore, const char *path);
bool restore_survey(Restoration *restore);

/* That the file is still whole, and the one that was planned. */
bool restore_check_again(Restoration *restore);

RestoreTarget *restore_target_of(Restoration *restore, const JmsMessage *message);
bool restore_wants(const Restoration *restore, const JmsMessage *message, Number number);
Step restore_doubt_step(Restoration *restore);

/* restore_send.c */
void restore_plan_sending(Restoration *restore);
void restore_report(Task *task);
const char *restore_messages(Task *task, Number count); /* "12 messages" */

/* The target as the broker listed it in that look; or NULL. */
const Destination *restore_row(const Restoration *restore, const Sight *sight,
                               const RestoreTarget *target);

/* restore_topics.c. Plans for the file's subscription, and for messages that go to topics. */
bool restore_plan_topics(Restoration *restore);

#endif

/* The state of a `restore`: its file, and which of the messages go to which destination. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H

#include "actions/common/mbeans.h"
#include "actions/messages/resend.h"
#include "actions/messages/restore_verify.h"
#include "probes/kahadb/source/source.h"

enum { RESTORE_TARGETS_SHOWN = 8 };

/* The broker's counters for a destination at one moment. Any of them may be UNKNOWN. */
typedef struct {
    Number enqueued, dequeued, expired, depth;
    Number backlog; /* all messages that the file's subscription has had, delivered or not */
} RestoreCounters;

/* A destination that receives some of the file's messages. */
typedef struct {
    JmsDestination destination;
    Number planned;               /* messages */
    RestoreCounters before;       /* as of just before the sending */
    const char *first_id;         /* the new JMSMessageID of the first message sent */
    unsigned long first_checksum; /* the CRC-32 of that message's body */
    Number allowance; /* bytes of its memory that one transaction may use; 0 until read */
    RestoreEvidence evidence;
    RestoreVerdict verdict;
} RestoreTarget;

/* A store's journal files, as of just before the sending. */
typedef struct {
    const char *path;
    KahaFiles files;
} RestoreListing;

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

    ARRAY(RestoreTarget) targets;
    size_t last_target;                    /* where the next search of `targets` starts */
    ARRAY(InDoubtMessage) in_doubt;        /* sorted by number */
    Number planned, expired, stayed, sent; /* messages */

    const char *connection; /* the prefix of the ids of this run's messages */
    KahaSource *journal;    /* NULL if the journals cannot be read */
    ARRAY(RestoreListing) listings;
    Strings elsewhere; /* some other destinations that the journal shows those ids in */
} Restore;

/* Returns the target's row in the broker's inventory, borrowed from `state`, or NULL if it is not
 * listed. */
const DestinationRow *restore_row(const Restore *restore, const PairState *state,
                                  const RestoreTarget *target);

/* Returns the target that the message goes to, and adds it if it is new. */
RestoreTarget *restore_target_of(Restore *restore, const JmsMessage *message);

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

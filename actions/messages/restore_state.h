/* The state of a restore. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_STATE_H

#include "actions/common/mbeans.h"
#include "actions/messages/resend.h"
#include "actions/messages/restore_verify.h"
#include "probes/kahadb/source/source.h"

enum { RESTORE_TARGETS_SHOWN = 8 };

/* The broker's figures for a destination at one moment. Any may be UNKNOWN. */
typedef struct {
    Number enqueued, dequeued, expired, depth;
    Number backlog; /* all that the file's subscription has had, delivered or not */
} RestoreCounters;

/* Where some of the file's messages go. */
typedef struct {
    JmsDestination destination;
    Number planned;
    RestoreCounters before;       /* the first was sent */
    const char *first_id;         /* the new JMSMessageID of that one */
    unsigned long first_checksum; /* the CRC-32 of its body */
    Number allowance; /* bytes of its memory for one transaction; 0 until that has been read */
    RestoreEvidence evidence;
    RestoreVerdict verdict;
} RestoreTarget;

/* A store's journal files before the first message was sent. */
typedef struct {
    const char *path;
    KahaFiles files;
} RestoreListing;

/* A message that a purge saved, and may not have removed. */
typedef struct {
    Number number;
    const char *queue, *id;
    bool stayed;
} RestoreDoubt;

typedef struct {
    Task *task;
    const JmxBroker *broker;
    const char *to; /* a queue for all the messages, or NULL */
    Strings from;   /* only the messages that were saved from these queues; empty for all */
    MessageFile file;
    ResendOptions resending;
    ResendProgress progress;

    bool revives;         /* expired messages are sent, with no expiry */
    ResendProgress first; /* if `finished`, this run is for the expired ones that that one left */

    ARRAY(RestoreTarget) targets;
    size_t last_target;
    ARRAY(RestoreDoubt) doubts; /* by number */
    Number planned, expired, stayed, sent;

    const char *connection; /* with which the ids of this run's messages begin */
    KahaSource *journal;    /* NULL if the journals cannot be read */
    ARRAY(RestoreListing) listings;
    Strings elsewhere; /* some other destinations for which the journal has those ids */
} Restore;

const char *restore_messages(Task *task, Number count);
const DestinationRow *restore_row(const Restore *restore, const PairState *state,
                                  const RestoreTarget *target);
RestoreTarget *restore_target_of(Restore *restore, const JmsMessage *message);
bool restore_wants(const Restore *restore, const JmsMessage *message, Number number);

#endif

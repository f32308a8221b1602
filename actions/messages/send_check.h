/* Verifies that the messages which an action has sent have arrived. It gathers the evidence from
 * which send_verdict.h decides. It only browses: a consumer would take messages, and would draw
 * others over a network bridge. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SEND_CHECK_H
#define AMQTOP_ACTIONS_MESSAGES_SEND_CHECK_H

#include "actions/common/mbeans.h"
#include "actions/messages/journal_tail.h"
#include "actions/messages/send_verdict.h"
#include "probes/openwire/client.h"

#define RECEIPT_QUEUE_PREFIX "amqtop.restore." /* see resend.h */

enum { SEND_TARGETS_SHOWN = 8 };

/* The broker's counters for a destination at one moment. Any of them may be UNKNOWN. */
typedef struct {
    Number enqueued, dequeued, expired, depth;
    Number backlog;    /* all messages that the subscription has had, delivered or not */
    Number duplicates; /* DuplicateFromStoreCount */
} SendCounters;

/* A queue's memory, in bytes; see send_memory.h. */
typedef struct {
    Number largest;     /* of the messages that the run may send to it, as far as that is known */
    Number last_number; /* in the file that is sent, of the last persistent message for it */

    /* These are zeros until the memory has been read. */
    Number allowance;    /* what one transaction may use */
    Number cache_space;  /* what the cache can still take, if only amqtop sends */
    Number read_below;   /* the `cache_space` at which the broker is asked again */
    Number reserve;      /* the `cache_space` at which amqtop begins to turn the cache off */
    Number filler_space; /* the most that a filler may take */
    bool caches;         /* the cache is on */
    bool is_private;     /* the queue is new, and nobody else has sent to it */

    /* Since the cache came on. */
    bool exposed;                   /* the last message that it took from amqtop has no flag */
    bool flag_cached;               /* it has taken a flagged message */
    int near_transactions, fillers; /* transactions within the reserve; tries to turn it off */

    /* The open transaction has a message for the queue; a persistent one; a flagged one. */
    bool used, added, flagging;
    bool was_used;    /* by the transaction before */
    OpenWire *filler; /* the filler's connection, or NULL */
    Number filler_bytes;
} TargetMemory;

/* A destination that receives some of the messages. */
typedef struct {
    JmsDestination destination;
    Number planned;               /* messages */
    SendCounters before;          /* as of just before the sending */
    const char *first_id;         /* the new JMSMessageID of the first message sent */
    unsigned long first_checksum; /* the CRC-32 of that message's body */
    TargetMemory memory;
    SendEvidence evidence;
    SendVerdict verdict;
} SendTarget;

/* The caller sets the first two members, and those of the next three that it needs. */
typedef struct {
    Task *task;
    size_t broker;
    const char *advice;           /* ends the error if messages are missing; or NULL */
    JmsSubscription subscription; /* the durable subscription that a topic's messages are for */
    void (*ended)(Task *task);    /* called after the verification, whatever its result */

    const JmxBroker *jmx; /* NULL until it is needed */
    ARRAY(SendTarget) targets;
    size_t last_target; /* where the next search of `targets` starts */
    const char
        *connection;     /* the prefix of the ids of this run's messages; NULL before the first */
    JournalTail journal; /* has no source if the journals cannot be read */
    Strings elsewhere;   /* some other destinations that the journal shows those ids in */
} SendCheck;

/* Returns the destination's target, and adds it if it is new. */
SendTarget *send_check_target(SendCheck *check, JmsDestination destination);

/* Returns the target's row in the broker's inventory, borrowed from `state`, or NULL if it is not
 * listed. */
const DestinationRow *send_check_row(const SendCheck *check, const PairState *state,
                                     const SendTarget *target);

/* Call this before the sending, once every target is known. Reads the counters from the latest
 * refresh, and lists the journal files. */
void send_check_begin(SendCheck *check);

/* Call this after each send, when the message has its new id. All must use one connection. */
void send_check_note(SendCheck *check, const JmsMessage *message);

/* Adds the step that verifies. It must run only if everything that was sent has been committed. */
void send_check_plan(SendCheck *check);

/* Adds a step that checks only that the broker keeps the messages in its store (see send_memory.h).
 * It needs no send_check_begin(), so the targets need not be known beforehand. */
void send_check_plan_store(SendCheck *check);

/* Returns a selector for the messages that this run has sent, of which there must be one. */
const char *send_check_selector(const SendCheck *check);

/* Reports each target's depth and verdict, and adds the array `destinations` to the JSON. */
void send_check_report(const SendCheck *check);

#endif

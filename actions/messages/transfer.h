/* What `move`, `retry` and `edit` share: sending the messages of a take to another destination, in
 * the transactions that remove them.
 *
 * The broker's own operations for this are not used. They resume a paused target, and are not
 * atomic. They also keep the message id, so a message that comes back to a queue or a DLQ where it
 * has been before is dropped as a duplicate. */
#ifndef AMQTOP_ACTIONS_MESSAGES_TRANSFER_H
#define AMQTOP_ACTIONS_MESSAGES_TRANSFER_H

#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/filtered_take.h"
#include "actions/messages/receiving_queue.h"
#include "actions/messages/send_check.h"
#include "actions/messages/take_plan.h"

/* The action's state must begin with its Transfer, for the guards. */
typedef struct {
    FilteredTakes takes; /* must be first */

    /* The action sets these before transfer_plan(). A message goes to receiving_queue(), or else to
     * its original destination. */
    Strings origins; /* the addresses of those destinations, as far as they are known */
    bool retries;    /* each message loses its original destination and its cause of failure */
    bool verifies;   /* a step checks the arrival; every destination must be known beforehand */
    /* Called for each message before it is sent, which it may change; or NULL. */
    bool (*change)(Task *task, Arena *scratch, JmsMessage *message);

    BatchSink *sink;
    Number in_batch; /* messages that the open transaction has sent */
    SendCheck check;
} Transfer;

/* "paused": no queue that messages are taken from is paused. "copies": as GUARD_RECEIVER_COPIES,
 * for each destination. */
extern const Guard GUARD_NOT_PAUSED, GUARD_TRANSFER_COPIES;

#define TRANSFER_GUARDS                                                                           \
    MESSAGE_GUARDS, &GUARD_REAL_NAME, &GUARD_PLAIN_NAME, &GUARD_RECEIVER_NAME, &GUARD_NOT_PAUSED, \
        &GUARD_TRANSPORT, &GUARD_TRANSFER_COPIES, &GUARD_ROTATION, &GUARD_UNFINISHED_ROTATION

/* Adds a step for each take, and the steps that check the result. `title` is followed by the name
 * of the queue, as in "Move from". `why_missing` is as for filtered_takes_plan_check(). */
void transfer_plan(Task *task, const char *title, const char *why_missing);

#endif

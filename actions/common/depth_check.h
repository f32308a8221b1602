/* Decides whether a restarted broker still has all its messages. `failover`, `rebuild-index` and
 * `repair` report "verified" only if this check passes.
 *
 * Clients reconnect as soon as the broker starts, so the current depth of a queue proves nothing.
 * But the broker's counters start at zero, so the depth at start-up can be worked out:
 *
 *     opening depth = depth + dequeued - enqueued
 *
 * For example, a queue had 100 messages before the restart and has 100 now, with 30 enqueued and 20
 * dequeued. The broker opened it with 90, so new messages hide a loss of 10.
 *
 * The three figures are not read at one instant. Given two readings, the check takes each figure
 * from whichever reading widens the result, and gets a range that must contain the opening depth.
 * A queue is short only if the whole range lies below the expected depth.
 *
 * The formula does not work for a durable subscription, whose enqueue counter starts at the backlog
 * that the broker found. Subscriptions have rules of their own.
 *
 * The expected depths come from one of two places. A DepthRecord was taken from the old store or
 * broker, and some of its depths are inexact; see depth_compare(). An ExpectedDepth is exact,
 * because amqtop wrote the store itself; see depth_check_queue() and depth_check_subscription(). */
#ifndef AMQTOP_ACTIONS_COMMON_DEPTH_CHECK_H
#define AMQTOP_ACTIONS_COMMON_DEPTH_CHECK_H

#include "actions/common/depth_record.h"
#include "actions/common/read_back.h"

/* The rules. These functions do no I/O. */

/* Ordered from harmless to worst. */
typedef enum {
    DEPTH_SAME,
    DEPTH_DIFFERS,    /* The depth differs, and traffic may explain that. */
    DEPTH_FORGOTTEN,  /* An empty queue that no journal record names is gone. */
    DEPTH_REAPPEARED, /* A deleted queue or subscription is back. */
    DEPTH_UNKNOWN,    /* The broker has no MBean for it, or reports no count. */
    DEPTH_SURPLUS,    /* There are more messages than traffic can explain. */
    DEPTH_SHORT,      /* There are fewer messages than traffic can explain. */
    DEPTH_MISSING,
    DEPTH_VERDICTS,
} DepthVerdict;

/* Until a prepared XA transaction ends, the broker may or may not count its messages. So each
 * prepared ack allows for one message fewer, and each prepared add for one more. */
typedef struct {
    Number messages;
    Number prepared_acks, prepared_adds;
} ExpectedDepth;

typedef struct {
    DepthVerdict verdict;
    Number opened_with; /* meaningful with DEPTH_SAME, DEPTH_SURPLUS and DEPTH_SHORT */
} OpeningDepth;

/* `queue`, `durable` and `topic` are NULL if the broker does not show them. */
OpeningDepth depth_check_queue(const Destination *queue, ExpectedDepth expected);
OpeningDepth depth_check_subscription(const Subscription *durable, const Destination *topic,
                                      ExpectedDepth expected);

typedef struct {
    const DepthEntry *entry;
    DepthVerdict verdict;
    Number now;     /* the current depth, or UNKNOWN */
    Number in, out; /* enqueued and dequeued since the broker started, or UNKNOWN */
} DepthResult;

typedef struct {
    ARRAY(DepthResult) results; /* the worst first */
    size_t counts[DEPTH_VERDICTS];
} DepthComparison;

/* Compares a sorted record with an inventory that has both lists. `earlier` is a previous inventory
 * of the same broker start, or NULL. Only with `earlier` are queues judged by their opening depth.
 * The result is in the arena, and points into the record. */
DepthComparison depth_compare(Arena *arena, const DepthRecord *record, const Inventory *earlier,
                              const Inventory *inventory);

/* Running the check from a procedure. A function that returns false sets the task's error. */

/* The active broker's inventory as of the latest refresh, or NULL unless it has both lists. */
const Inventory *depth_check_inventory(const Task *task);

/* Polls until there is such an inventory, for up to 30 s. Returns false only if cancelled. */
bool depth_check_await_inventory(Task *task);

typedef struct {
    Tristate verified; /* NO if something is lost; TRI_UNKNOWN is shown as "not verified" */
    const char *why;   /* a clause for any result; NULL until the check has run */
    DepthComparison comparison;
    ReadBack read_back;
    bool journals_have_more; /* The journal files have messages that the broker's index lacks. */
} DepthCheck;

/* Makes three checks from a step, and notes the result:
 *
 * 1. The broker's depths agree with the record.
 * 2. A message can be read back from each store of the record, or from every store if it has none.
 * 3. The broker's depths agree with a new scan of those stores.
 *
 * `restarted` means that another start of a broker may have used the store in between, so that the
 * counters cannot explain what was consumed. Returns false only if cancelled. */
bool depth_check_run(Task *task, const DepthRecord *record, bool restarted, DepthCheck *check);

/* For a procedure's last step. Returns true if the check verified. Otherwise it ends the procedure,
 * as failed if something is lost and else as unknown. `done` is a clause on what has been done. */
bool depth_check_conclude(Task *task, const DepthCheck *check, const char *done);

/* For `report`. Adds `verified`, `read_back` and `differences` to the JSON. */
void depth_check_report(Task *task, const DepthCheck *check);

#endif

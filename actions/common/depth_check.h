/* A record of queues and subscriptions, for a procedure: saving it, and checking the broker that
 * has opened the changed store against it. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_COMMON_DEPTH_CHECK_H
#define AMQTOP_ACTIONS_COMMON_DEPTH_CHECK_H

#include "actions/common/depth_record.h"
#include "actions/common/read_back.h"
#include "actions/engine/task.h"

/* What the one active broker gave at the latest look, if it gave both lists; else NULL. */
const Inventory *depth_check_inventory(const Task *task);

/* Looks until there are such lists, but not for long. False only if it was cancelled. */
bool depth_check_await_inventory(Task *task);

/* As records of the procedure. One that was never saved loads as empty. */
bool depth_record_save(Task *task, const char *name, const DepthRecord *record);
bool depth_record_load(Task *task, const char *name, DepthRecord *record);

typedef struct {
    Tristate verified; /* NO: something is lost. UNSEEN: "not verified" */
    const char *why;   /* a clause, whichever it is; NULL until the check has been made */
    DepthComparison comparison;
    ReadBack read_back;
    bool journals_have_more; /* than the broker shows, so its index is at fault */
} DepthCheck;

/* From a step: asks three witnesses, and says the result. The active broker's lists are compared
 * with the record, a message is read back from each store of the record, or from all if it names
 * none, and the lists are compared with a new scan of those stores' journals.
 *
 * False only if it was cancelled. `restarted`: a broker may have served from the store before this
 * one did, so that its counters cannot explain what has been consumed. */
bool depth_check_run(Task *task, const DepthRecord *record, bool restarted, DepthCheck *check);

/* From a last step: true if verified. Otherwise it ends the procedure, whose outcome is a failure
 * if something is lost, and unknown if it is not verified. `done` is what has been done. */
bool depth_check_conclude(Task *task, const DepthCheck *check, const char *done);

/* From `report`. It puts `verified`, `read_back` and `differences` into the JSON. */
void depth_check_report(Task *task, const DepthCheck *check);

typedef struct {
    Number messages;
    Number prepared_acks, prepared_adds;
} ExpectedDepth;

typedef struct {
    DepthVerdict verdict;
    Number opened_with;
} OpeningDepth;

OpeningDepth depth_check_queue(const Destination *queue, ExpectedDepth expected);
OpeningDepth depth_check_subscription(const Subscription *durable, const Destination *topic,
                                      ExpectedDepth expected);

#endif

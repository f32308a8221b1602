/* A record of queues and subscriptions, for a procedure: saving it, and checking the broker that
 * has opened the changed store against it. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_CHECK_H
#define AMQTOP_ACTIONS_STORE_CHECK_H

#include "actions/common/read_back.h"
#include "actions/common/store_record.h"
#include "actions/engine/task.h"

/* What the one active broker gave at the latest look, if it gave both lists; else NULL. */
const Inventory *store_check_inventory(const Task *task);

/* Looks until there are such lists, but not for long. False only if it was cancelled. */
bool store_check_await(Task *task);

/* As records of the procedure. One that was never saved loads as empty. */
bool store_check_save(Task *task, const char *name, const StoreRecord *record);
bool store_check_load(Task *task, const char *name, StoreRecord *record);

typedef struct {
    Seen verified;   /* NO: something is lost. UNSEEN: "not verified" */
    const char *why; /* a clause, whichever it is; NULL until the check has been made */
    RecordComparison comparison;
    ReadBack read_back;
    bool journals_have_more; /* than the broker shows, so its index is at fault */
} StoreCheck;

/* From a step: asks three witnesses, and says the result. The active broker's lists are compared
 * with the record, a message is read back from each store of the record, or from all if it names
 * none, and the lists are compared with a new scan of those stores' journals.
 *
 * False only if it was cancelled. `restarted`: a broker may have served from the store before this
 * one did, so that its counters cannot explain what has been consumed. */
bool store_check_run(Task *task, const StoreRecord *record, bool restarted, StoreCheck *check);

/* From a last step: true if verified. Otherwise it ends the procedure, whose outcome is a failure
 * if something is lost, and unknown if it is not verified. `done` is what has been done. */
bool store_check_conclude(Task *task, const StoreCheck *check, const char *done);

/* From `report`. It puts `verified`, `read_back` and `differences` into the JSON. */
void store_check_report(Task *task, const StoreCheck *check);

#endif

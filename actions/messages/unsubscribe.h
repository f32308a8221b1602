/* What the files of `unsubscribe` share. Whatever gives false or NULL sets the task's error. */
#ifndef AMQTOP_ACTIONS_UNSUBSCRIBE_H
#define AMQTOP_ACTIONS_UNSUBSCRIBE_H

#include "actions/common/journals.h"
#include "actions/common/selector_match.h"
#include "actions/messages/backup.h"
#include "actions/messages/journal_gc.h"
#include "probes/kahadb/scan/durable_backlog.h"

/* One subscription that is to be removed. */
typedef struct {
    const Operand *operand;
    const char *name; /* CLIENT:NAME */
    JmsSubscription definition;
    bool scans;                       /* its messages are saved from the journals */
    ARRAY(DurableBacklog *) backlogs; /* one for each store that may have them */
    Backup backup;
    Number pending;        /* by the broker's latest count */
    Number saved, unsaved; /* the second may be UNKNOWN */
    Number unmatched;      /* held by the store, and rejected by the selector, so never delivered */
    const Selector *selector; /* NULL if it has none */
    Tristate removed;

    Operand temporary; /* the subscription that keeps the journal files during the removal */
    Tristate temporary_exists;
} Removal;

/* The task's state. */
typedef struct {
    const JmxBroker *broker;
    ARRAY(Removal) removals;
    JournalGc gc;
    bool changed; /* a subscription has been removed */
} Unsubscribe;

/* unsubscribe_guards.c */

extern const Guard GUARD_OFFLINE; /* "offline": each subscription exists, and is offline */
extern const Guard GUARD_PENDING_NOT_GROWN; /* "grown" */

/* As the active broker listed it in that look. */
const Subscription *unsubscribe_row(Task *task, const PairState *state, const Operand *operand);

/* By the latest look. Neither sets an error; the first is NULL for a wildcard. */
const DestinationRow *unsubscribe_topic(const Task *task, const Removal *removal);
bool unsubscribe_topic_is_empty(const Task *task, const Removal *removal);

/* Whether saving `stored` messages is enough. `problem` is why no journal was read, or NULL. */
bool unsubscribe_can_save(Task *task, const Removal *removal, Number stored, const char *problem);

/* unsubscribe_save.c */

/* Opens the backup, and saves what the subscription holds by a new scan. */
bool unsubscribe_save_backlog(Task *task, Removal *removal);

/* Saves what has come since, and checks by the broker's count that nothing is missing. */
bool unsubscribe_save_arrivals(Task *task, Removal *removal);

/* After the removal: saves what came until then. If that is all, `unsaved` is 0. */
bool unsubscribe_save_tail(Task *task, Removal *removal);

/* Deletes the backup of a subscription that has not been touched. Always false. */
bool unsubscribe_give_up(Task *task, Removal *removal);

/* unsubscribe_remove.c */

bool unsubscribe_plan_removal(Task *task, Removal *removal);            /* adds its step */
Tristate unsubscribe_is_gone(const Task *task, const Operand *operand); /* by the latest look */

#endif

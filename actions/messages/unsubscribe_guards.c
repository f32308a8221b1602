/* Finding the subscriptions that were named, and what must hold before one is removed. */
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "actions/messages/unsubscribe.h"
#include "probes/base/format.h"
#include "probes/base/spelling.h"
#include "probes/model/names.h"

/* NULL if the list could not be read, which sets the error. */
static const Inventory *lists_in(Task *task, const PairState *state)
{
    const Inventory *lists = mbeans_inventory(state, active_broker(state));
    if (lists && lists->has_subscriptions)
        return lists;
    error_set(&task->error, ERROR_FAILED, "the broker's subscriptions could not be read; %s",
              lists && lists->caveat ? lists->caveat : "see amqtop doctor");
    return NULL;
}

const Subscription *unsubscribe_row(Task *task, const PairState *state, const Operand *operand)
{
    const Inventory *lists = lists_in(task, state);
    const Subscription *found =
        lists ? subscription_find(lists, operand->name, operand->qualifier) : NULL;
    if (!lists || found)
        return found;
    Strings names = {0};
    FOR_EACH (const Subscription, row, lists->subscriptions)
        *ARRAY_PUSH(task->arena, names) = subscription_key(task->arena, row->client_id, row->name);
    const char *name = subscription_key(task->arena, operand->name, operand->qualifier);
    error_set(&task->error, ERROR_FAILED, "the broker shows no subscription %.200s; %s", name,
              spelling_suggestion(task->arena, name, names, "amqtop status --json lists them"));
    return NULL;
}

const DestinationRow *unsubscribe_topic(const Task *task, const Removal *removal)
{
    const char *name = removal->definition.topic;
    if (!name || !jms_check_name(name, &(Error){0}))
        return NULL;
    return catalog_destination(task->now.snapshot->catalog, active_broker(&task->now),
                               DESTINATION_TOPIC, name);
}

/* With keepDurableSubsActive="false" an offline subscription counts 0 whatever it holds. The
 * topic's size is the store's own figure, which KahaDB keeps and JDBC does not. */
bool unsubscribe_topic_is_empty(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = unsubscribe_topic(task, removal);
    return topic && topic->store && topic->destination->stored_bytes == 0;
}

bool unsubscribe_can_save(Task *task, const Removal *removal, Number stored, const char *problem)
{
    if (request_has(task->request, NO_BACKUP))
        return true;
    if (problem && removal->pending == 0 && !unsubscribe_topic_is_empty(task, removal))
        return TASK_FAIL(task,
                         "%.200s may hold messages though it counts 0, as its topic is not seen to "
                         "be empty; " NO_BACKUP " gives them up. None can be saved: %s",
                         removal->name, problem);
    if (known(removal->pending) ? stored >= removal->pending : !problem)
        return true;
    return TASK_FAIL(task,
                     "%.200s has %s pending, and only %s can be saved; " NO_BACKUP
                     " gives them up. The cause: %s",
                     removal->name, format_plural(task->arena, removal->pending, "message"),
                     format_count(task->arena, figure_of(stored)),
                     problem ? problem
                             : "the rest are in no journal, as when they are not persistent");
}

static bool are_offline(Task *task)
{
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Subscription *row = unsubscribe_row(task, &task->now, operand);
        if (!row)
            return false;
        if (row->online != NO)
            return TASK_FAIL(task, "%.200s %s online; stop its subscriber first",
                             subscription_key(task->arena, row->client_id, row->name),
                             row->online == YES ? "is" : "may be");
    }
    return true;
}

static bool have_not_grown(Task *task)
{
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Subscription *planned = unsubscribe_row(task, &task->planned, operand);
        const Subscription *now = planned ? unsubscribe_row(task, &task->now, operand) : NULL;
        if (!now ||
            !queue_has_not_grown(task, subscription_key(task->arena, now->client_id, now->name),
                                 planned->pending, now->pending))
            return false;
    }
    return true;
}

const Guard GUARD_OFFLINE = {"offline", GUARD_STATE, are_offline, false};
const Guard GUARD_PENDING_NOT_GROWN = {"grown", GUARD_PLAN, have_not_grown, false};

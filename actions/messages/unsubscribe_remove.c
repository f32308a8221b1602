/* Removes a durable subscription whose publishers may still be sending.
 *
 * What they send between the last save and the removal can only be read afterwards, from the end
 * of the journal. But the removal frees those files, and the broker's clean-up may run at any
 * moment. So for that short time a temporary subscription to the same topic keeps them. If amqtop
 * is interrupted it stays, and holds the messages that were not saved. */
#include <unistd.h>

#include "actions/messages/unsubscribe.h"
#include "probes/base/output.h"
#include "probes/model/names.h"

#define STRING "java.lang.String"

/* By its raw names, which its MBean's name does not keep apart from others. */
static JmxChange destruction(Task *task, const Operand *subscription)
{
    const Unsubscribe *all = task->state;
    JmxChange change = {all->broker->stats->mbean,
                        .operation = "destroyDurableSubscriber(" STRING "," STRING ")"};
    *ARRAY_PUSH(task->arena, change.arguments) = subscription->name;
    *ARRAY_PUSH(task->arena, change.arguments) = subscription->qualifier;
    return change;
}

static JmxChange creation(Task *task, const Removal *removal)
{
    const char *selector = removal->definition.selector;
    JmxChange change = destruction(task, &removal->temporary);
    change.operation = CREATE_DURABLE_SUBSCRIBER;
    *ARRAY_PUSH(task->arena, change.arguments) = removal->definition.topic;
    /* Jolokia has no way to pass an empty string. */
    *ARRAY_PUSH(task->arena, change.arguments) = selector && *selector ? selector : "TRUE";
    return change;
}

static bool needs_temporary(const Removal *removal)
{
    return removal->scans && removal->definition.topic;
}

/* A policy that lets the temporary subscription be created but not destroyed would leave it there
 * for good. So it is destroyed first, which the broker refuses in its own words if it is asked. */
static bool may_destroy(Task *task, const Removal *removal)
{
    const Unsubscribe *all = task->state;
    JmxChange change = destruction(task, &removal->temporary);
    JmxResult result;
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, &result) ||
        (task->error.kind == ERROR_FAILED && !result.untouched)) {
        task->error = (Error){0};
        return true;
    }
    if (task->error.kind == ERROR_UNCERTAIN)
        task->error.kind = ERROR_FAILED; /* there was nothing that it could have changed */
    return false;
}

/* A site may deny this. The removal goes on without, and tells if a file was deleted too soon. */
static void create_temporary(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    JmxChange change = creation(task, removal);
    JmxResult result;
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, &result)) {
        removal->temporary_exists = YES;
        return;
    }
    removal->temporary_exists = result.untouched ? NO : TRI_UNKNOWN;
    step_note(task, TONE_WARNING, "Nothing keeps the journal files during the removal: %s",
              task->error.text);
    task->error = (Error){0};
}

/* It leaves the task's error as it is. The report names one that may be left. */
static void remove_temporary(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    if (removal->temporary_exists == NO)
        return;
    Error earlier = task->error;
    JmxChange change = destruction(task, &removal->temporary);
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, NULL))
        removal->temporary_exists = NO;
    else
        step_note(task, TONE_WARNING, "The temporary subscription: %s", task->error.text);
    task->error = earlier;
}

Tristate unsubscribe_is_gone(const Task *task, const Operand *operand)
{
    const Inventory *lists = mbeans_inventory(&task->now, active_broker(&task->now));
    if (!lists || !lists->has_subscriptions)
        return TRI_UNKNOWN;
    return tristate(!subscription_find(lists, operand->name, operand->qualifier));
}

static Number published_to(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = unsubscribe_topic(task, removal);
    return topic ? topic->destination->enqueued : UNKNOWN;
}

/* Where no journal is read, this is all that is known of what the subscription holds. */
static Number counted_by_broker(const Task *task, const Removal *removal)
{
    if (removal->pending > 0)
        return removal->pending;
    return unsubscribe_topic_is_empty(task, removal) ? 0 : UNKNOWN;
}

/* `published` is the topic's count from before the removal. */
static bool read_back(Task *task, Removal *removal, Number published)
{
    if (!task_refresh(task, REFRESH_LISTS))
        return error_wrap(&task->error, "the broker removed %.200s, and the check of that was %s",
                          removal->name, task->error.text);
    removal->removed = unsubscribe_is_gone(task, removal->operand);
    if (removal->removed == NO)
        return TASK_FAIL(task,
                         "the broker removed %.200s, and it is there again; its subscriber may "
                         "have returned",
                         removal->name);
    if (removal->removed == TRI_UNKNOWN)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker removed %.200s, and that could not be read back; look at the pair",
                    removal->name);
    if (removal->temporary_exists != NO && unsubscribe_is_gone(task, &removal->temporary) != YES)
        return TASK_FAIL(task,
                         "%.200s is saved and removed, but the temporary subscription is still "
                         "there and collects messages; the report says how to remove it",
                         removal->name);
    if (removal->scans || request_has(task->request, NO_BACKUP) ||
        (known(published) && published == published_to(task, removal)))
        return true;
    removal->unsaved = UNKNOWN;
    return TASK_FAIL(task,
                     "%.200s is removed, but its topic may have had new messages meanwhile, and "
                     "without the journals they could not be saved",
                     removal->name);
}

static bool remove_subscription(Task *task, void *argument)
{
    Unsubscribe *all = task->state;
    Removal *removal = argument;
    if (needs_temporary(removal) && !may_destroy(task, removal))
        return unsubscribe_give_up(task, removal);
    if (needs_temporary(removal))
        create_temporary(task, removal);
    JmxChange change = destruction(task, removal->operand);
    JmxResult result = {.untouched = true};
    bool done = unsubscribe_save_arrivals(task, removal) &&
                mbeans_change(task, all->broker, &change, false, 10 * MINUTE, &result);
    /* An error that the broker gave in reply, as for a subscriber that has just come online. */
    bool refused = !done && task->error.kind == ERROR_FAILED && !result.untouched &&
                   task_refresh(task, REFRESH_LISTS) &&
                   unsubscribe_is_gone(task, removal->operand) == NO;
    if (!done && (result.untouched || refused)) {
        remove_temporary(task, removal);
        return unsubscribe_give_up(task, removal);
    }
    all->changed = true;
    removal->removed = TRI_UNKNOWN;
    removal->unsaved = removal->scans ? UNKNOWN : counted_by_broker(task, removal);
    Number published = published_to(task, removal);

    /* If the reply was lost, the journal may yet show the removal. */
    Error lost_reply = task->error;
    bool whole = !removal->scans || unsubscribe_save_tail(task, removal);
    if (whole)
        remove_temporary(task, removal);
    if (!done) {
        task->error = lost_reply;
        return false;
    }
    backup_settle(&removal->backup, BATCH_GONE);
    if (!whole)
        return error_wrap(&task->error,
                          "%.200s is removed, but its last messages may not have been saved: %s",
                          removal->name, task->error.text);
    return backup_close(&removal->backup) && read_back(task, removal, published);
}

bool unsubscribe_plan_removal(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    Arena *arena = task->arena;
    JmxChange change = destruction(task, removal->operand);
    if (!jolokia_check_change(&change, &task->error))
        return false;
    Step step = {arena_printf(arena, "remove %s", removal->name),
                 arena_printf(arena, "Remove %s", removal->name),
                 .command = jolokia_describe(arena, &change),
                 .check = "the broker no longer lists it",
                 .run = remove_subscription,
                 .argument = removal};
    if (needs_temporary(removal)) {
        removal->temporary =
            (Operand){"amqtop", arena_printf(arena, "unsubscribe-%s-%d-%td",
                                             output_timestamp(arena, clock_wall()), getpid(),
                                             removal - all->removals.items + 1)};
        JmxChange create = creation(task, removal),
                  destroy = destruction(task, &removal->temporary);
        step.why = "A temporary subscription keeps the broker from deleting the last messages "
                   "before they are saved";
        const char *last = jolokia_describe(arena, &destroy);
        step.command = arena_printf(
            arena, "%s, to see that this is allowed\n%s\n%s\nread the end of the journal\n%s", last,
            jolokia_describe(arena, &create), step.command, last);
        step.check = "all that the journal has before the removal is saved, and the broker lists "
                     "neither subscription";
    }
    plan_step(task, step);
    return true;
}

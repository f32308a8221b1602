/* `unsubscribe`: removes offline durable subscriptions. First it saves each subscription's
 * definition and pending messages to a file. The messages are read from the journals, because a
 * broker delivers them only to the subscriber. */
#include <unistd.h>

#include "actions/common/client_names.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/backup.h"
#include "actions/messages/journal_gc.h"
#include "actions/messages/messages.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/spelling.h"
#include "probes/kahadb/scan/durable_backlog.h"
#include "probes/messages/selector_match.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

/* One subscription that is to be removed. */
typedef struct {
    const Operand *operand;
    const char *name; /* CLIENT:NAME */
    JmsSubscription definition;
    bool scans;                       /* its messages are saved from the journals */
    ARRAY(DurableBacklog *) backlogs; /* one for each store that may have its messages */
    Backup backup;
    Number pending;           /* by the broker's latest count */
    Number saved, unsaved;    /* `unsaved` may be UNKNOWN */
    Number unmatched;         /* stored, but rejected by the selector, so never delivered */
    const Selector *selector; /* NULL if the subscription has none */
    Tristate removed;

    Operand temporary; /* pins the journal files during the removal */
    Tristate temporary_exists;
} Removal;

/* The task's state. */
typedef struct {
    const JmxBroker *broker;
    ARRAY(Removal) removals;
    JournalGc gc;
    bool changed; /* a subscription has been removed */
} Unsubscribe;

/* Guards */

static const Subscription *find_subscription(Task *task, const PairState *state,
                                             const Operand *operand)
{
    const Inventory *inventory = mbeans_inventory(state, active_broker(state));
    if (!inventory || !inventory->has_subscriptions) {
        error_set(&task->error, ERROR_FAILED, "the broker's subscriptions could not be read; %s",
                  inventory && inventory->caveat ? inventory->caveat : "see amqtop doctor");
        return NULL;
    }
    const Subscription *found = subscription_find(inventory, operand->name, operand->qualifier);
    if (found)
        return found;
    Strings names = {0};
    FOR_EACH (const Subscription, row, inventory->subscriptions)
        *ARRAY_PUSH(task->arena, names) = subscription_key(task->arena, row->client_id, row->name);
    const char *name = operand_name(task->arena, operand);
    error_set(&task->error, ERROR_FAILED, "the broker shows no subscription %.200s; %s", name,
              spelling_suggestion(task->arena, name, names, "amqtop status --json lists them"));
    return NULL;
}

/* The topic's row as of the latest refresh, or NULL if it is not listed or is a wildcard. */
static const DestinationRow *topic_of(const Task *task, const Removal *removal)
{
    const char *name = removal->definition.topic;
    if (!name || !jms_check_name(name, &(Error){0}))
        return NULL;
    return catalog_destination(task->now.snapshot->catalog, active_broker(&task->now),
                               DESTINATION_TOPIC, name);
}

/* With keepDurableSubsActive="false", an offline subscription counts 0 whatever its backlog. The
 * topic's size comes from the store itself, and KahaDB reports it, though JDBC does not. */
static bool topic_is_empty(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = topic_of(task, removal);
    return topic && topic->store && topic->destination->stored_bytes == 0;
}

/* Checks that `stored` messages are the whole backlog. A `problem` says why no journal was read. */
static bool can_save_all(Task *task, const Removal *removal, Number stored, const char *problem)
{
    if (request_has(task->request, NO_BACKUP))
        return true;
    if (problem && removal->pending == 0 && !topic_is_empty(task, removal))
        return TASK_FAIL(task,
                         "%.200s may have messages although it counts 0, because its topic is not "
                         "known to be empty; " NO_BACKUP " discards them. None can be saved: %s",
                         removal->name, problem);
    if (known(removal->pending) ? stored >= removal->pending : !problem)
        return true;
    return TASK_FAIL(
        task,
        "%.200s has %s pending, and only %s can be saved; " NO_BACKUP
        " discards them. The cause: %s",
        removal->name, task_messages(task, removal->pending), task_count(task, stored),
        problem ? problem
                : "the rest are in no journal, for example because they are non-persistent");
}

static bool are_offline(Task *task)
{
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Subscription *row = find_subscription(task, &task->now, operand);
        if (!row)
            return false;
        if (row->online != NO)
            return TASK_FAIL(
                task, "%.200s %s online; first stop %s",
                subscription_key(task->arena, row->client_id, row->name),
                row->online == YES ? "is" : "may be",
                name_subscriber(task, mbeans_open(task, active_broker(&task->now)), row));
    }
    return true;
}

static bool have_not_grown(Task *task)
{
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Subscription *planned = find_subscription(task, &task->planned, operand);
        const Subscription *now = planned ? find_subscription(task, &task->now, operand) : NULL;
        if (!now ||
            !queue_has_not_grown(task, subscription_key(task->arena, now->client_id, now->name),
                                 planned->pending, now->pending))
            return false;
    }
    return true;
}

static const Guard GUARD_OFFLINE = {"offline", GUARD_STATE, are_offline, false};
static const Guard GUARD_PENDING_NOT_GROWN = {"grown", GUARD_PLAN, have_not_grown, false};

/* Saving the messages */

/* Unless journalDiskSyncStrategy is "always", a broker counts and replies before it writes. */
enum { COUNTING_ROUNDS = 3, WRITE_TIMEOUT = 10 * SECOND, WRITE_POLL = 100 };

static void free_backlog(void *backlog)
{
    durable_backlog_free(backlog);
}

/* A topic stores each message once for all its subscriptions, and then acknowledges it for those
 * whose selector rejects it. That ack comes a moment later, and never after a recovered XA
 * transaction. So the selector is evaluated here too. */
static bool save_message(Removal *removal, Arena *scratch, const JmsMessage *message)
{
    bool unmatched = removal->selector && selector_match(removal->selector, scratch, message) == NO;
    removal->unmatched += unmatched;
    return unmatched || backup_add(&removal->backup, message);
}

static bool save_record(void *context, const KahaRecord *record, Error *error)
{
    Removal *removal = context;
    Arena *scratch = arena_new();
    JmsMessage message;
    bool saved =
        codec_read_message(scratch, record->payload, &message)
            ? save_message(removal, scratch, &message)
            : FAIL(error, ERROR_MALFORMED,
                   "a message of %.200s cannot be decoded; see amqtop journal", removal->name);
    arena_free(scratch);
    step_progress(removal->backup.task, message_writer_count(removal->backup.writer),
                  removal->pending, "messages");
    return saved;
}

/* Saves the messages found so far. Those read before a failure are still synced. */
static bool save_found(Task *task, Removal *removal)
{
    bool read = true;
    FOR_EACH (DurableBacklog *, backlog, removal->backlogs)
        read = read && durable_backlog_visit(*backlog, save_record, removal, &task->error);
    bool synced = message_writer_sync(removal->backup.writer, &task->error);
    removal->saved = message_writer_count(removal->backup.writer);
    return read && synced;
}

static bool save_appended(Task *task, Removal *removal)
{
    FOR_EACH (DurableBacklog *, backlog, removal->backlogs)
        if (!durable_backlog_follow(*backlog, &task->error))
            return false;
    return save_found(task, removal);
}

/* Opens the backup, and saves the subscription's backlog from a new scan. */
static bool save_backlog(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    const char *selector = removal->definition.selector;
    removal->selector = selector && *selector ? selector_compile(task->arena, selector) : NULL;
    StoreScanners scanners = {0};
    if (removal->scans && !journals_scan_each(task, removal->name, &scanners, &task->error))
        return false;
    FOR_EACH (StoreScanner *, scanner, scanners)
        *ARRAY_PUSH(task->arena, removal->backlogs) =
            task_defer(task, free_backlog, durable_backlog_new(*scanner, removal->name));
    const char *source = arena_printf(task->arena, "the subscription %s", removal->name);
    MessageOrigin origin = {
        .broker = all->broker->name, .source = source, .subscription = removal->definition};
    return backup_open(&removal->backup, origin) && save_found(task, removal);
}

/* Saves the messages that have arrived since, and checks against the broker's count that none is
 * missing. The count is read first, so the journal already has every persistent message in it. */
static bool save_arrivals(Task *task, Removal *removal)
{
    for (int round = 1;; round++) {
        if (!task_refresh(task, REFRESH_LISTS))
            return false;
        const Subscription *row = find_subscription(task, &task->now, removal->operand);
        if (!row)
            return false;
        removal->pending = row->pending;
        if (!save_appended(task, removal))
            return false;
        Number found = removal->saved + removal->unmatched;
        if (!removal->scans || found >= removal->pending || round == COUNTING_ROUNDS)
            return can_save_all(task, removal, found,
                                removal->scans ? NULL : "the journals were not read");
    }
}

static DurableBacklogState state_of(const Removal *removal)
{
    DurableBacklogState all = {0};
    FOR_EACH (DurableBacklog *const, backlog, removal->backlogs) {
        DurableBacklogState one = durable_backlog_state(*backlog);
        all.subscribed |= one.subscribed;
        all.deleted |= one.deleted;
        all.damaged |= one.damaged;
        all.gone += one.gone;
    }
    return all;
}

/* After the removal, saves the messages that arrived until then, and sets `unsaved` to 0 if that is
 * all of them. The record of the removal may itself be in a file that the broker has deleted. Every
 * message before that record is then in the remaining files, because the temporary subscription has
 * pinned them. */
static bool save_tail(Task *task, Removal *removal)
{
    Deadline deadline = task_timeout(task, WRITE_TIMEOUT);
    DurableBacklogState state;
    bool deleted = false;
    for (bool last = false;; last = deleted) {
        if (!save_appended(task, removal))
            return false;
        state = state_of(removal);
        deleted |= state.deleted;
        if (!state.subscribed || last)
            break;
        if (!deleted && !deadline_left(deadline))
            return FAIL(&task->error, ERROR_UNCERTAIN, "the journal does not show the removal");
        wait_for(-1, 0, task_deadline(task, WRITE_POLL));
    }
    if (state.damaged)
        return TASK_FAIL(task, "the end of the journal is damaged; see amqtop journal");
    if (state.gone || (deleted && removal->temporary_exists != YES))
        return TASK_FAIL(task, "the broker deleted a journal file before it could be read");
    removal->unsaved = 0;
    return true;
}

/* Deletes the backup of a subscription that has not been changed. Returns false. */
static bool abandon_removal(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    backup_discard(&removal->backup);
    removal->saved = removal->unsaved = removal->unmatched = 0;
    removal->removed = NO;
    task->changed_nothing = !all->changed && removal->temporary_exists == NO;
    return false;
}

/* Removing a subscription while its publishers may still be sending
 *
 * Messages that are published between the last save and the removal can only be read afterwards,
 * from the end of the journal. But the removal frees those files, and the broker may delete them at
 * any moment. So a temporary subscription to the same topic pins them for that short time:
 *
 *   1. Create the temporary subscription.
 *   2. Save the messages that have arrived since the first save.
 *   3. Remove the operator's subscription.
 *   4. Read the journal up to the record of that removal, and save the last messages.
 *   5. Remove the temporary subscription.
 *
 * If amqtop is interrupted, the temporary subscription stays, and has the messages that were not
 * saved. */

#define STRING "java.lang.String"

/* Uses the Broker MBean and the real names, because two subscriptions can share an MBean name. */
static JmxChange destroy_operation(Task *task, const Operand *subscription)
{
    const Unsubscribe *all = task->state;
    JmxChange change = {all->broker->stats->mbean,
                        .operation = "destroyDurableSubscriber(" STRING "," STRING ")"};
    *ARRAY_PUSH(task->arena, change.arguments) = subscription->name;
    *ARRAY_PUSH(task->arena, change.arguments) = subscription->qualifier;
    return change;
}

static JmxChange create_operation(Task *task, const Removal *removal)
{
    const char *selector = removal->definition.selector;
    JmxChange change = destroy_operation(task, &removal->temporary);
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

/* Checks that Jolokia's policy allows the destroy operation, since otherwise the temporary
 * subscription would stay for ever. The check destroys the subscription before it exists: an error
 * from the broker shows that the policy let the call through. */
static bool may_destroy(Task *task, const Removal *removal)
{
    const Unsubscribe *all = task->state;
    JmxChange change = destroy_operation(task, &removal->temporary);
    JmxResult result;
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, &result) ||
        (task->error.kind == ERROR_FAILED && !result.untouched)) {
        task->error = (Error){0};
        return true;
    }
    if (task->error.kind == ERROR_UNCERTAIN)
        task->error.kind = ERROR_FAILED; /* the call had nothing to change */
    return false;
}

/* If a site denies this, the removal continues, and reports any file that was deleted too soon. */
static void create_temporary(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    JmxChange change = create_operation(task, removal);
    JmxResult result;
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, &result)) {
        removal->temporary_exists = YES;
        return;
    }
    removal->temporary_exists = result.untouched ? NO : TRI_UNKNOWN;
    step_note(task, TONE_WARNING, "Nothing pins the journal files during the removal: %s",
              task_take_error(task));
}

/* Leaves the task's error as it is. The report names a temporary subscription that may be left. */
static void remove_temporary(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    if (removal->temporary_exists == NO)
        return;
    Error earlier = task->error;
    JmxChange change = destroy_operation(task, &removal->temporary);
    if (mbeans_change(task, all->broker, &change, false, MBEAN_LIMIT, NULL))
        removal->temporary_exists = NO;
    else
        step_note(task, TONE_WARNING, "The temporary subscription could not be removed: %s",
                  task->error.text);
    task->error = earlier;
}

static Tristate is_gone(const Task *task, const Operand *operand)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    if (!inventory || !inventory->has_subscriptions)
        return TRI_UNKNOWN;
    return tristate(!subscription_find(inventory, operand->name, operand->qualifier));
}

static Number published_to(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = topic_of(task, removal);
    return topic ? topic->destination->enqueued : UNKNOWN;
}

/* Without the journals, the broker's count is all that is known about the backlog. */
static Number counted_by_broker(const Task *task, const Removal *removal)
{
    if (removal->pending > 0)
        return removal->pending;
    return topic_is_empty(task, removal) ? 0 : UNKNOWN;
}

/* `published` is the topic's EnqueueCount from before the removal. */
static bool read_back(Task *task, Removal *removal, Number published)
{
    if (!task_refresh(task, REFRESH_LISTS))
        return error_wrap(&task->error,
                          "the broker removed %.200s, but the result was not checked: %s",
                          removal->name, task->error.text);
    removal->removed = is_gone(task, removal->operand);
    if (removal->removed == NO)
        return TASK_FAIL(task,
                         "the broker removed %.200s, and it is there again; its subscriber may "
                         "have returned",
                         removal->name);
    if (removal->removed == TRI_UNKNOWN)
        return FAIL(
            &task->error, ERROR_UNCERTAIN,
            "the broker removed %.200s, and that could not be read back; check with amqtop status",
            removal->name);
    if (removal->temporary_exists != NO && is_gone(task, &removal->temporary) != YES)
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
        return abandon_removal(task, removal);
    if (needs_temporary(removal))
        create_temporary(task, removal);
    JmxChange change = destroy_operation(task, removal->operand);
    JmxResult result = {.untouched = true};
    bool done = save_arrivals(task, removal) &&
                mbeans_change(task, all->broker, &change, false, 10 * MINUTE, &result);
    /* The broker replied with an error, for example because the subscriber has just come online. */
    bool refused = !done && task->error.kind == ERROR_FAILED && !result.untouched &&
                   task_refresh(task, REFRESH_LISTS) && is_gone(task, removal->operand) == NO;
    if (!done && (result.untouched || refused)) {
        remove_temporary(task, removal);
        return abandon_removal(task, removal);
    }
    all->changed = true;
    removal->removed = TRI_UNKNOWN;
    removal->unsaved = removal->scans ? UNKNOWN : counted_by_broker(task, removal);
    Number published = published_to(task, removal);

    /* Even if the reply was lost, the journal may show the removal. */
    Error lost_reply = task->error;
    bool complete = !removal->scans || save_tail(task, removal);
    if (complete)
        remove_temporary(task, removal);
    if (!done) {
        task->error = lost_reply;
        return false;
    }
    backup_settle(&removal->backup, BATCH_REMOVED);
    if (!complete)
        return error_wrap(&task->error,
                          "%.200s is removed, but its last messages may not have been saved: %s",
                          removal->name, task->error.text);
    return backup_close(&removal->backup) && read_back(task, removal, published);
}

static bool plan_removal_step(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    Arena *arena = task->arena;
    JmxChange change = destroy_operation(task, removal->operand);
    if (!jolokia_check_change(&change, &task->error))
        return false;
    Step step = {arena_printf(arena, "remove %s", removal->name),
                 arena_printf(arena, "Remove %s", removal->name),
                 .command = jolokia_describe(arena, &change),
                 .check = "the broker no longer lists the subscription",
                 .run = remove_subscription,
                 .argument = removal};
    if (needs_temporary(removal)) {
        removal->temporary =
            (Operand){"amqtop", arena_printf(arena, "unsubscribe-%s-%d-%td",
                                             output_timestamp(arena, clock_wall()), getpid(),
                                             removal - all->removals.items + 1)};
        JmxChange create = create_operation(task, removal),
                  destroy = destroy_operation(task, &removal->temporary);
        step.why = "A temporary subscription keeps the broker from deleting the last messages "
                   "before they are saved";
        const char *last = jolokia_describe(arena, &destroy);
        step.command = arena_printf(
            arena, "%s, to see that this is allowed\n%s\n%s\nread the end of the journal\n%s", last,
            jolokia_describe(arena, &create), step.command, last);
        step.check = "every message in the journal before the removal is saved, and the broker "
                     "lists neither subscription";
    }
    plan_step(task, step);
    return true;
}

/* The action */

/* Takes the definition from the journals if they have it, because JMX does not show noLocal. */
static JmsSubscription definition_of(Arena *arena, const Subscription *row, StoreScanners scanners,
                                     const char *name)
{
    FOR_EACH (StoreScanner *, scanner, scanners) {
        ByteSpan record = store_scanner_read_subscription(*scanner, name);
        JmsSubscription stored;
        if (record.data && codec_read_subscription(arena, record, &stored))
            return stored;
    }
    return (JmsSubscription){row->client_id, row->name, row->topic, .selector = row->selector};
}

static bool save(Task *task, void *removal)
{
    return save_backlog(task, removal) || abandon_removal(task, removal);
}

static void plan_subscription(Task *task, const JmxBroker *broker, const Removal *removal)
{
    const JmsSubscription *definition = &removal->definition;
    plan_note(task, TONE_PLAIN, "durable", "%s on %s: offline, %s pending from topic://%s%s%s",
              removal->name, broker->name, task_messages(task, removal->pending),
              definition->topic ? definition->topic : "?", definition->selector ? " where " : "",
              definition->selector ? definition->selector : "");
}

static void plan_losses(Task *task, const Removal *removal, const char *problem)
{
    if (request_has(task->request, NO_BACKUP) &&
        (removal->pending != 0 || !topic_is_empty(task, removal)))
        plan_risk(task, TONE_CRITICAL, "lost", "The pending messages of %s are lost for good%s",
                  removal->name,
                  removal->pending == 0 ? "; a count of 0 does not prove that it has none" : "");
    else if (removal->scans)
        plan_risk(task, TONE_PLAIN, "lost",
                  "No persistent message of %s is lost, but an undo can only put them on a queue",
                  removal->name);
    else
        plan_risk(task, TONE_PLAIN, "lost",
                  "Messages published for %s until the removal are lost. The broker counts none "
                  "pending%s%s",
                  removal->name, problem ? ", which the journals cannot confirm: " : "",
                  problem ? problem : "");
}

static bool plan_removal(Task *task, Unsubscribe *all, Removal *removal)
{
    Arena *arena = task->arena;
    const Subscription *row = find_subscription(task, &task->now, removal->operand);
    if (!row)
        return false;
    Error problem = {0};
    StoreScanners scanners = {0};
    removal->scans = !request_has(task->request, NO_BACKUP) &&
                     journals_scan_each(task, removal->name, &scanners, &problem);
    removal->definition = definition_of(arena, row, scanners, removal->name);
    removal->pending = row->pending;
    plan_subscription(task, all->broker, removal);
    Number stored = 0, bytes = 0;
    FOR_EACH (StoreScanner *, scanner, scanners) {
        const ScannedDestination *target =
            scan_destination(store_scanner_result(*scanner), removal->name);
        stored += target ? target->pending : 0;
        bytes += target ? target->bytes : 0;
    }
    const char *why = problem.kind ? problem.text : NULL;
    if (!can_save_all(task, removal, stored, why))
        return false;
    plan_losses(task, removal, why);
    const char *subject = /* a file name has only the start of it, so several are numbered */
        all->removals.count == 1
            ? removal->name
            : arena_printf(arena, "%td-%s", removal - all->removals.items + 1, removal->name);
    if (!backup_plan(task, subject, bytes, &removal->backup))
        return false;
    FOR_EACH (StoreScanner *, scanner, scanners)
        if (scan_destination(store_scanner_result(*scanner), removal->name))
            journal_gc_forecast(task, &all->gc, *scanner, (PurgeScope){.target = removal->name});
    if (!removal->scans)
        journal_gc_forecast(task, &all->gc, NULL, (PurgeScope){.target = removal->name});
    const char *title = arena_printf(arena, "Record %s%s", removal->name,
                                     removal->scans ? ", and save its messages" : "");
    plan_step(task, (Step){arena_printf(arena, "save %s", removal->name), title,
                           .check = "the file is synced", save, removal});
    return plan_removal_step(task, removal);
}

static const char *subscriptions_text(Task *task, const Unsubscribe *all)
{
    return all->removals.count == 1
               ? arena_printf(task->arena, "the subscription %s", all->removals.items->name)
               : format_plural(task->arena, (Number)all->removals.count, "subscription");
}

static void plan_summary(Task *task, const Unsubscribe *all)
{
    Number pending = 0;
    FOR_EACH (const Removal, removal, all->removals)
        pending = number_add(pending, removal->pending);
    plan_effect(task, "Removes %s, and %s %s. Later messages are not kept for the subscriber",
                subscriptions_text(task, all),
                request_has(task->request, NO_BACKUP) ? "discards" : "backs up",
                task_messages(task, pending));
    plan_confirmation(task, "remove %s", subscriptions_text(task, all));
    plan_outage(task, 0, "publishers and other subscribers carry on");
}

static bool plan(Task *task)
{
    Unsubscribe *all = task->state;
    all->broker = mbeans_open(task, active_broker(&task->now));
    if (!all->broker)
        return false;
    FOR_EACH (const Operand, operand, task->request->operands)
        *ARRAY_PUSH(task->arena, all->removals) = (Removal){
            operand, operand_name(task->arena, operand), .removed = NO, .temporary_exists = NO};
    FOR_EACH (Removal, removal, all->removals)
        if (!plan_removal(task, all, removal))
            return false;
    plan_summary(task, all);
    journal_gc_plan(task, &all->gc, all->broker);
    return true;
}

static void report_temporary(Task *task, const Removal *removal)
{
    const Operand *temporary = &removal->temporary;
    if (removal->temporary_exists == NO || is_gone(task, temporary) == YES)
        return;
    report_note(task, TONE_WARNING, "left behind",
                "the temporary subscription, which has the messages published since just before "
                "the removal. This command saves them and removes it:");
    report_note(task, TONE_WARNING, "", "%s unsubscribe %s %s", task->pair->command,
                temporary->name, temporary->qualifier);
}

static void report_removal(Task *task, Removal *removal)
{
    static const char *const STATES[] = {
        [TRI_UNKNOWN] = "may or may not be there", [NO] = "is still there", [YES] = "is gone"};
    Tristate gone =
        removal->removed == TRI_UNKNOWN ? is_gone(task, removal->operand) : removal->removed;
    if (removal->saved > removal->pending)
        removal->pending = removal->saved; /* the journal was read after the broker's count */
    report_note(task, gone == YES ? TONE_PLAIN : TONE_WARNING, "durable",
                "%s %s; it had %s, %s saved", removal->name, STATES[gone],
                task_messages(task, removal->pending), task_count(task, removal->saved));
    if (removal->unmatched && removal->saved < removal->pending)
        report_note(task, TONE_PLAIN, "",
                    "The subscription's selector rejects the rest, so the broker would never have "
                    "delivered them");
    if (gone != NO && removal->unsaved > 0)
        report_note(task, TONE_WARNING, "not saved",
                    "%s, by the broker's count just before the removal",
                    task_messages(task, removal->unsaved));
    else if (gone != NO && !known(removal->unsaved))
        report_note(task, TONE_UNKNOWN, "not saved", "there may be some; how many is unknown");
    report_temporary(task, removal);
    JsonOut *json = &task->json;
    json_begin_object(json, NULL);
    json_put_text(json, "client_id", removal->operand->name);
    json_put_text(json, "name", removal->operand->qualifier);
    json_put_text(json, "topic", removal->definition.topic);
    json_put_text(json, "selector", removal->definition.selector);
    json_put_flag(json, "gone", gone);
    json_put_number(json, "pending", removal->pending);
    json_put_number(json, "saved", removal->saved);
    json_put_number(json, "unsaved", removal->unsaved);
    backup_report(task, &removal->backup);
    json_end_object(json);
}

static void report(Task *task)
{
    Unsubscribe *all = task->state;
    Number saved = 0;
    json_begin_array(&task->json, "subscriptions");
    FOR_EACH (Removal, removal, all->removals) {
        report_removal(task, removal);
        saved += removal->saved;
    }
    json_end_array(&task->json);
    if (task_succeeded(task))
        report_result(task, TONE_GOOD, "Removed %s, and saved %s", subscriptions_text(task, all),
                      task_messages(task, saved));
    const Backup *only = all->removals.count == 1 ? &all->removals.items->backup : NULL;
    json_put_number(&task->json, "saved", saved);
    json_put_text(&task->json, "backup", only && only->writer ? only->path : NULL);
    journal_gc_report(task, &all->gc);
}

const Action ACTION_UNSUBSCRIBE = {
    .name = "unsubscribe",
    .help = "Back up and remove an offline durable subscription",
    .example = "unsubscribe billing prices",
    .operand = OPERAND_SUBSCRIPTION,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            {NO_BACKUP, NULL,
             .help = "Discard the subscription's pending messages without a backup. Needs "
                     "no-backup in `allow`"},
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_OFFLINE, &GUARD_NO_BACKUP,
                                     &GUARD_PENDING_NOT_GROWN, NULL},
    .state_size = sizeof(Unsubscribe),
    .plan = plan,
    .report = report,
};

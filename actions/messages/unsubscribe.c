/* Removes offline durable subscriptions, once a file says how to create each again and has its
 * pending messages. Only the journals have all of those. */
#include "actions/messages/unsubscribe.h"

#include "actions/engine/guards.h"
#include "actions/messages/reclaim.h"
#include "probes/base/format.h"
#include "probes/model/names.h"

typedef struct {
    const Operand *operand;
    const char *name; /* CLIENT:NAME */
    JmsSubscription definition;
    bool scans;
    Backup backup;
    Number pending, saved, unsaved;
    Seen removed;
} Removal;

typedef struct {
    const Managed *broker;
    ARRAY(Removal) removals;
    Reclaim reclaim;
    bool changed;
} Unsubscribe;

/* By the latest look. NULL for a wildcard, which has no one topic. */
static const DestinationRow *topic_of(const Task *task, const Removal *removal)
{
    const char *name = removal->definition.topic;
    return name ? catalog_destination(task->now.snapshot->catalog, sight_active(&task->now),
                                      DESTINATION_TOPIC, name)
                : NULL;
}

/* With keepDurableSubsActive="false" an offline subscription counts 0 whatever it holds. The
 * topic's size is the store's own figure, which KahaDB keeps and JDBC does not. */
static bool topic_is_empty(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = topic_of(task, removal);
    return topic && topic->store && topic->destination->stored_bytes == 0;
}

/* `problem` is why the journals were not read, or NULL. */
static bool can_save(Task *task, const Removal *removal, Number stored, const char *problem)
{
    if (request_has(task->request, NO_BACKUP))
        return true;
    if (problem && removal->pending == 0 && !topic_is_empty(task, removal))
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

static Number published_to(const Task *task, const Removal *removal)
{
    const DestinationRow *topic = topic_of(task, removal);
    return topic ? topic->destination->enqueued : UNKNOWN;
}

/* Saving can take minutes, so the count is read again. `published` is the topic's from before. */
static bool count_unsaved(Task *task, Removal *removal, Number published)
{
    const Subscription *row =
        task_look(task, LOOK_LISTS) ? unsubscribe_row(task, &task->now, removal->operand) : NULL;
    if (!row)
        return false;
    bool quiet = known(published) && published == published_to(task, removal);
    removal->pending = row->pending;
    if (row->pending > 0)
        removal->unsaved = row->pending > removal->saved ? row->pending - removal->saved : 0;
    else
        removal->unsaved = (removal->scans && quiet) || topic_is_empty(task, removal) ? 0 : UNKNOWN;
    return true;
}

/* The broker's count comes first, so that all it counts had been written when the scan began. */
static bool write_backup(Task *task, Removal *removal)
{
    const Unsubscribe *all = task->state;
    const Subscription *row = unsubscribe_row(task, &task->now, removal->operand);
    if (!row)
        return false;
    removal->pending = row->pending;
    Number published = published_to(task, removal);
    Ledger *ledger = removal->scans ? journals_scan_for(task, removal->name, &task->error) : NULL;
    MessageOrigin origin = {.broker = all->broker->name,
                            .source =
                                arena_printf(task->arena, "the subscription %s", removal->name),
                            .subscription = removal->definition};
    if ((removal->scans && !ledger) || !backup_open(&removal->backup, origin) ||
        (ledger && !unsubscribe_save_pending(&removal->backup, ledger, removal->name)))
        return false;
    removal->saved = message_writer_count(removal->backup.writer);
    return can_save(task, removal, removal->saved, ledger ? NULL : "the journals were not read") &&
           message_writer_sync(removal->backup.writer, &task->error) &&
           count_unsaved(task, removal, published);
}

static bool save(Task *task, void *argument)
{
    Removal *removal = argument;
    if (write_backup(task, removal))
        return true;
    backup_discard(&removal->backup);
    removal->saved = 0;
    task->changed_nothing = !((const Unsubscribe *)task->state)->changed;
    return false;
}

/* By its raw names, which its MBean's name does not keep apart from others. */
static JmxChange destruction(Task *task, const Removal *removal)
{
    Strings arguments = {0};
    *ARRAY_PUSH(task->arena, arguments) = removal->operand->name;
    *ARRAY_PUSH(task->arena, arguments) = removal->operand->qualifier;
    return (JmxChange){((const Unsubscribe *)task->state)->broker->pulse->mbean,
                       "destroyDurableSubscriber(java.lang.String,java.lang.String)",
                       .arguments = arguments};
}

static Seen is_gone(Task *task, const Removal *removal)
{
    const Inventory *lists = mbeans_lists(&task->now, sight_active(&task->now));
    if (!lists || !lists->has_subscriptions)
        return UNSEEN;
    return seen(!subscription_find(lists, removal->operand->name, removal->operand->qualifier));
}

static bool destroy(Task *task, void *argument)
{
    Unsubscribe *all = task->state;
    Removal *removal = argument;
    JmxChange change = destruction(task, removal);
    JmxResult result;
    bool done = mbeans_change(task, all->broker, &change, !all->changed, 10 * MINUTE, &result);
    removal->removed = result.untouched ? NO : UNSEEN;
    if (result.untouched) {
        backup_discard(&removal->backup);
        removal->saved = removal->unsaved = 0;
    }
    if (!done)
        return false;
    all->changed = true;
    backup_settle(&removal->backup, BATCH_GONE);
    if (!backup_close(&removal->backup) || !task_look(task, LOOK_LISTS))
        return false;
    removal->removed = is_gone(task, removal);
    return removal->removed == YES ||
           TASK_FAIL(task, "the broker removed %.200s, and %s", removal->name,
                     removal->removed == NO ? "it is there again; its subscriber may have returned"
                                            : "that could not be read back; look at the pair");
}

static void say_what_it_is(Task *task, const Managed *broker, const Removal *removal)
{
    const JmsSubscription *it = &removal->definition;
    plan_say(task, TONE_PLAIN, "durable", "%s on %s: offline, %s pending from topic://%s%s%s",
             removal->name, broker->name, format_plural(task->arena, removal->pending, "message"),
             it->topic ? it->topic : "?", it->selector ? " where " : "",
             it->selector ? it->selector : "");
}

static void say_what_is_lost(Task *task, const Removal *removal, const char *problem)
{
    if (request_has(task->request, NO_BACKUP) &&
        (removal->pending != 0 || !topic_is_empty(task, removal)))
        plan_say(task, TONE_CRITICAL, "lost", "its pending messages, for good%s",
                 removal->pending == 0 ? "; a count of 0 does not prove that it has none" : "");
    else if (removal->scans)
        plan_say(task, TONE_PLAIN, "lost",
                 "what is published from the start of the last scan until the removal, which can "
                 "be minutes");
    else
        plan_say(task, TONE_PLAIN, "lost",
                 "what is published until the removal; it holds nothing by the broker's count%s%s",
                 problem ? ", which the journals cannot confirm: " : "", problem ? problem : "");
}

static void plan_steps(Task *task, Removal *removal, const JmxChange *change)
{
    Arena *arena = task->arena;
    plan_step(task,
              (Step){arena_printf(arena, "save %s", removal->name),
                     arena_printf(arena,
                                  removal->scans ? "Record %s, and save its messages" : "Record %s",
                                  removal->name),
                     .check = "the file is synced", save, removal});
    plan_step(task, (Step){arena_printf(arena, "remove %s", removal->name),
                           arena_printf(arena, "Remove %s", removal->name),
                           .command = jolokia_describe(arena, change),
                           .check = "the broker no longer lists it", destroy, removal});
}

static bool plan_removal(Task *task, Unsubscribe *all, Removal *removal)
{
    const Subscription *row = unsubscribe_row(task, &task->now, removal->operand);
    JmxChange change = destruction(task, removal);
    if (!row || !jolokia_check_change(&change, &task->error))
        return false;
    bool saves = !request_has(task->request, NO_BACKUP);
    Error problem = {0};
    Ledger *ledger = saves ? journals_scan_for(task, removal->name, &problem) : NULL;
    removal->definition = unsubscribe_definition(task->arena, row, ledger, removal->name);
    removal->pending = row->pending;
    removal->scans = ledger != NULL;
    say_what_it_is(task, all->broker, removal);
    const char *why = problem.kind ? problem.text : NULL;
    if (!can_save(task, removal, ledger ? unsubscribe_count_stored(ledger, removal->name) : 0, why))
        return false;
    say_what_is_lost(task, removal, why);
    const Tenant *stored = ledger ? scan_tenant(ledger_result(ledger), removal->name) : NULL;
    const char *subject = /* a file's name keeps only its start */
        all->removals.count == 1
            ? removal->name
            : arena_printf(task->arena, "%td-%s", removal - all->removals.items + 1, removal->name);
    if (!backup_plan(task, subject, stored ? stored->bytes : 0, &removal->backup))
        return false;
    reclaim_forecast(task, &all->reclaim, ledger, (Emptying){.tenant = removal->name});
    plan_steps(task, removal, &change);
    return true;
}

static bool plan(Task *task)
{
    Unsubscribe *all = task->state;
    all->broker = mbeans_open(task, sight_active(&task->now));
    if (!all->broker)
        return false;
    FOR_EACH (const Operand, operand, task->request->operands)
        *ARRAY_PUSH(task->arena, all->removals) =
            (Removal){operand, subscription_key(task->arena, operand->name, operand->qualifier),
                      .removed = NO};
    FOR_EACH (Removal, removal, all->removals)
        if (!plan_removal(task, all, removal))
            return false;
    reclaim_plan(task, &all->reclaim, all->broker);
    return true;
}

static void report_removal(Task *task, Removal *removal)
{
    static const char *const STATES[] = {
        [UNSEEN] = "may or may not be there", [NO] = "is still there", [YES] = "is gone"};
    Seen gone = removal->removed == UNSEEN ? is_gone(task, removal) : removal->removed;
    report_say(task, gone == YES ? TONE_PLAIN : TONE_WARNING, "durable",
               "%s %s; it had %s, %s saved", removal->name, STATES[gone],
               format_plural(task->arena, removal->pending, "message"),
               format_count(task->arena, figure_of(removal->saved)));
    if (gone != NO && removal->unsaved > 0)
        report_say(task, TONE_WARNING, "not saved", "%s, by its count just before the removal",
                   format_plural(task->arena, removal->unsaved, "message"));
    else if (gone != NO && !known(removal->unsaved))
        report_say(task, TONE_UNKNOWN, "not saved", "unknown: the broker's count does not tell");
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
    const Backup *only = all->removals.count == 1 ? &all->removals.items->backup : NULL;
    json_put_number(&task->json, "saved", saved);
    json_put_text(&task->json, "backup", only && only->writer ? only->path : NULL);
    reclaim_report(task, &all->reclaim);
}

const Action ACTION_UNSUBSCRIBE = {
    .name = "unsubscribe",
    .help = "remove an offline durable, saving its messages",
    .example = "unsubscribe billing prices",
    .operand = OPERAND_SUBSCRIPTION,
    .several = true,
    .options =
        (const ActionOption[]){
            {NO_BACKUP, NULL, .help = "give up its pending messages"},
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_OFFLINE, &GUARD_NO_BACKUP,
                                     &GUARD_PENDING_NOT_GROWN, NULL},
    .state_size = sizeof(Unsubscribe),
    .plan = plan,
    .report = report,
};

/* Removes offline durable subscriptions, once a file says how to create each again and has its
 * pending messages. Only the journals have all of those. */
#include "actions/messages/unsubscribe.h"

#include "actions/engine/guards.h"
#include "probes/base/format.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

/* From the journals if they have it, since JMX hides noLocal. */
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
    return unsubscribe_save_backlog(task, removal) || unsubscribe_give_up(task, removal);
}

static void say_what_it_is(Task *task, const JmxBroker *broker, const Removal *removal)
{
    const JmsSubscription *it = &removal->definition;
    plan_note(task, TONE_PLAIN, "durable", "%s on %s: offline, %s pending from topic://%s%s%s",
              removal->name, broker->name, format_plural(task->arena, removal->pending, "message"),
              it->topic ? it->topic : "?", it->selector ? " where " : "",
              it->selector ? it->selector : "");
}

static void say_what_is_lost(Task *task, const Removal *removal, const char *problem)
{
    if (request_has(task->request, NO_BACKUP) &&
        (removal->pending != 0 || !unsubscribe_topic_is_empty(task, removal)))
        plan_note(task, TONE_CRITICAL, "lost", "its pending messages, for good%s",
                  removal->pending == 0 ? "; a count of 0 does not prove that it has none" : "");
    else if (removal->scans)
        plan_note(task, TONE_PLAIN, "lost",
                  "no persistent message: what is published until the removal is saved too. The "
                  "undo puts the messages on a queue");
    else
        plan_note(task, TONE_PLAIN, "lost",
                  "what is published until the removal; it holds nothing by the broker's count%s%s",
                  problem ? ", which the journals cannot confirm: " : "", problem ? problem : "");
}

static bool plan_removal(Task *task, Unsubscribe *all, Removal *removal)
{
    Arena *arena = task->arena;
    const Subscription *row = unsubscribe_row(task, &task->now, removal->operand);
    if (!row)
        return false;
    Error problem = {0};
    StoreScanners scanners = {0};
    removal->scans = !request_has(task->request, NO_BACKUP) &&
                     journals_scan_each(task, removal->name, &scanners, &problem);
    removal->definition = definition_of(arena, row, scanners, removal->name);
    removal->pending = row->pending;
    say_what_it_is(task, all->broker, removal);
    Number stored = 0, bytes = 0;
    FOR_EACH (StoreScanner *, scanner, scanners) {
        const ScannedDestination *target =
            scan_destination(store_scanner_result(*scanner), removal->name);
        stored += target ? target->pending : 0;
        bytes += target ? target->bytes : 0;
    }
    const char *why = problem.kind ? problem.text : NULL;
    if (!unsubscribe_can_save(task, removal, stored, why))
        return false;
    say_what_is_lost(task, removal, why);
    const char *subject = /* a file's name keeps only its start */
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
    plan_step(task,
              (Step){arena_printf(arena, "save %s", removal->name),
                     arena_printf(arena,
                                  removal->scans ? "Record %s, and save its messages" : "Record %s",
                                  removal->name),
                     .check = "the file is synced", save, removal});
    return unsubscribe_plan_removal(task, removal);
}

static bool plan(Task *task)
{
    Unsubscribe *all = task->state;
    all->broker = mbeans_open(task, active_broker(&task->now));
    if (!all->broker)
        return false;
    FOR_EACH (const Operand, operand, task->request->operands)
        *ARRAY_PUSH(task->arena, all->removals) =
            (Removal){operand, subscription_key(task->arena, operand->name, operand->qualifier),
                      .removed = NO, .temporary_exists = NO};
    FOR_EACH (Removal, removal, all->removals)
        if (!plan_removal(task, all, removal))
            return false;
    journal_gc_plan(task, &all->gc, all->broker);
    return true;
}

static void report_temporary(Task *task, const Removal *removal)
{
    const Operand *temporary = &removal->temporary;
    if (removal->temporary_exists == NO || unsubscribe_is_gone(task, temporary) == YES)
        return;
    report_note(task, TONE_WARNING, "left behind",
                "the temporary subscription, which holds what has been published since just before "
                "the removal. This saves that and removes it:");
    report_note(task, TONE_WARNING, "", "%s unsubscribe %s %s", task->pair->command,
                temporary->name, temporary->qualifier);
}

static void report_removal(Task *task, Removal *removal)
{
    static const char *const STATES[] = {
        [TRI_UNKNOWN] = "may or may not be there", [NO] = "is still there", [YES] = "is gone"};
    Tristate gone = removal->removed == TRI_UNKNOWN ? unsubscribe_is_gone(task, removal->operand)
                                                    : removal->removed;
    if (removal->saved > removal->pending)
        removal->pending = removal->saved; /* the journal is later than the broker's count */
    report_note(task, gone == YES ? TONE_PLAIN : TONE_WARNING, "durable",
                "%s %s; it had %s, %s saved", removal->name, STATES[gone],
                format_plural(task->arena, removal->pending, "message"),
                format_count(task->arena, figure_of(removal->saved)));
    if (removal->unmatched && removal->saved < removal->pending)
        report_note(task, TONE_PLAIN, "",
                    "Its selector rejects the rest, so the broker would never have delivered them");
    if (gone != NO && removal->unsaved > 0)
        report_note(task, TONE_WARNING, "not saved", "%s, by its count just before the removal",
                    format_plural(task->arena, removal->unsaved, "message"));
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

/* The steps that send the messages and read the counts back, and what came of them. */
#include <sys/param.h>

#include "actions/common/mbeans.h"
#include "actions/messages/restore.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

const char *restore_messages(Task *task, Number count)
{
    return format_plural(task->arena, count, "message");
}

const DestinationRow *restore_row(const Restore *restore, const PairState *state,
                                  const RestoreTarget *target)
{
    size_t broker = restore->resending.broker;
    DestinationKind kind =
        target->destination.kind == JMS_QUEUE ? DESTINATION_QUEUE : DESTINATION_TOPIC;
    return mbeans_inventory(state, broker) ? catalog_destination(state->snapshot->catalog, broker,
                                                                 kind, target->destination.name)
                                           : NULL;
}

/* A queue fills 70% of its limit with what it has cached, and keeps that. INT64_MAX if unknown. */
static Number read_allowance(Restore *restore, const Destination *row)
{
    Task *task = restore->task;
    QueueStats stats;
    bool read = mbeans_queue_stats(task, &(JmxQueue){row->name, restore->broker, row},
                                   QUEUE_STATS_BASIC, &stats);
    task->error = (Error){0};
    if (!read || stats.memory_limit <= 0 || !known(stats.memory_bytes))
        return INT64_MAX;
    return MAX(1, MIN(stats.memory_limit / 5, (stats.memory_limit - stats.memory_bytes) / 2));
}

/* Messages count against their queue's memory limit until they are committed, so a transaction that
 * filled it would wait in flow control for its own commit. A new queue shows its limit only once it
 * has been sent to. */
Number restore_memory_allowance(void *context)
{
    Restore *restore = context;
    Task *task = restore->task;
    Number least = INT64_MAX;
    bool looked = false;
    FOR_EACH (RestoreTarget, target, restore->targets) {
        if (!target->allowance && target->destination.kind == JMS_QUEUE) {
            if (target->evidence.sent && !looked)
                looked = task_refresh(task, REFRESH_LISTS);
            const DestinationRow *row = restore_row(restore, &task->now, target);
            if (row || target->evidence.sent)
                target->allowance = row ? read_allowance(restore, row->destination) : INT64_MAX;
        }
        least = target->allowance ? MIN(least, target->allowance) : least;
    }
    return least;
}

static bool send_messages(Task *task, void *argument)
{
    Restore *restore = argument;
    restore_look_before(restore);
    return resend_file(task, &restore->resending, &restore->progress, &restore->sent) ||
           error_wrap(&task->error, "stopped after %s; run it again to carry on: %s",
                      restore_messages(task, restore->progress.sent), task->error.text);
}

void restore_plan_sending(Restore *restore)
{
    Task *task = restore->task;
    Number count = restore->planned - (restore->revives ? 0 : restore->expired);
    if (restore->doubts.count)
        plan_step(task, restore_doubt_step(restore));
    plan_step(task,
              (Step){"send",
                     arena_printf(task->arena, "Send %s, in order", restore_messages(task, count)),
                     .command = resend_command(task, &restore->resending),
                     .check = "The broker commits each transaction", .run = send_messages,
                     .argument = restore});
    plan_step(task,
              (Step){"verify", "Read back",
                     .command = "Jolokia: read the counters of each destination and subscription\n"
                                "read the journal files that have been written to\n"
                                "OpenWire: browse the first message, if that loads no memory",
                     .check = "None disagrees, and one proves that all the messages arrived",
                     .run = restore_read_back, .argument = restore});
}

static void report_target(Restore *restore, const RestoreTarget *target)
{
    Task *task = restore->task;
    Arena *arena = task->arena;
    const char *name = jms_destination_text(arena, target->destination);
    const DestinationRow *row = restore_row(restore, &task->now, target);
    const RestoreVerdict *verdict = &target->verdict;
    if (target >= restore->targets.items + RESTORE_TARGETS_SHOWN && !verdict->objection)
        return;
    if (row && known(row->destination->depth))
        report_note(task, TONE_PLAIN, "depth", "%s: %s before, %s now", name,
                    format_count(arena, figure_of(target->before.depth)),
                    format_count(arena, figure_of(row->destination->depth)));
    if (verdict->arrived == YES)
        report_note(task, TONE_GOOD, "verified", "%s to %s, by: %s",
                    restore_messages(task, target->evidence.sent), name,
                    str_join(arena, verdict->witnesses, ", "));
    else if (verdict->objection)
        report_note(task, verdict->arrived == NO ? TONE_CRITICAL : TONE_UNKNOWN, "unproved",
                    "%s: %s", name, verdict->objection);
    if (restore_expiry_shortened(&target->evidence))
        report_note(task, TONE_WARNING, "expiry",
                    "%s: the broker has set the messages to expire, the first on %s; keep the file",
                    name, format_date(arena, target->evidence.stored_expiry));
}

static void put_targets(Restore *restore)
{
    Task *task = restore->task;
    JsonOut *json = &task->json;
    json_begin_array(json, "destinations");
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        json_begin_object(json, NULL);
        json_put_text(json, "name", jms_destination_text(task->arena, target->destination));
        json_put_flag(json, "verified", target->verdict.arrived);
        json_begin_array(json, "witnesses");
        FOR_EACH (const char *, witness, target->verdict.witnesses)
            json_put_text(json, NULL, *witness);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

void restore_report(Task *task)
{
    Restore *restore = task->state;
    const ResendProgress *progress = &restore->progress;
    Number earlier = progress->sent - restore->sent;
    bool verified = progress->finished || !restore->file.count;
    FOR_EACH (const RestoreTarget, target, restore->targets)
        verified = verified && (!target->evidence.sent || target->verdict.arrived == YES);
    report_note(task, verified ? TONE_GOOD : TONE_WARNING, verified ? "restored" : "sent", "%s%s",
                restore_messages(task, restore->sent),
                earlier ? arena_printf(task->arena, ", and %s by earlier runs",
                                       format_count(task->arena, figure_of(earlier)))
                        : "");
    FOR_EACH (const RestoreTarget, target, restore->targets)
        report_target(restore, target);
    if (earlier)
        report_note(task, TONE_UNKNOWN, "earlier",
                    "the broker committed the %s of earlier runs; "
                    "this run has not looked for them",
                    restore_messages(task, earlier));
    if (restore->elsewhere.count)
        report_note(task, TONE_WARNING, "also in", "%s, by the journal",
                    str_join(task->arena, restore->elsewhere, ", "));
    if (progress->held)
        report_note(task, TONE_WARNING, "expired",
                    "%s left in the file; run it again with --expired revive to send them",
                    restore_messages(task, progress->held));
    json_put_text(&task->json, "file", restore->file.path);
    json_put_number(&task->json, "restored", restore->sent);
    json_put_number(&task->json, "restored_before", earlier);
    json_put_number(&task->json, "expired", progress->held);
    json_put_number(&task->json, "never_removed", restore->stayed);
    put_targets(restore);
}

/* The steps that send the messages and read the counts back, and what came of them. */
#include "actions/common/mbeans.h"
#include "actions/messages/restore.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { COUNTING_LIMIT = 3 * SECOND, COUNTING_POLL = 200 };

const char *restore_messages(Task *task, Number count)
{
    return format_plural(task->arena, count, "message");
}

const Destination *restore_row(const Restoration *restore, const Sight *sight,
                               const RestoreTarget *target)
{
    size_t broker = restore->resending.broker;
    DestinationKind kind =
        target->destination.kind == JMS_QUEUE ? DESTINATION_QUEUE : DESTINATION_TOPIC;
    const DestinationRow *row =
        mbeans_lists(sight, broker)
            ? catalog_destination(sight->snapshot->catalog, broker, kind, target->destination.name)
            : NULL;
    return row ? row->destination : NULL;
}

static bool send_messages(Task *task, void *argument)
{
    Restoration *restore = argument;
    const Inventory *lists = mbeans_lists(&task->now, restore->resending.broker);
    Number if_unlisted = lists && lists->has_destinations && !lists->caveat ? 0 : UNKNOWN;
    FOR_EACH (RestoreTarget, target, restore->targets) {
        const Destination *row = restore_row(restore, &task->now, target);
        target->depth = row ? row->depth : if_unlisted;
        target->enqueued = row ? row->enqueued : if_unlisted;
    }
    return resend_file(task, &restore->resending, &restore->progress, &restore->sent) ||
           FAIL(&task->error, task->error.kind, "stopped after %s; run it again to carry on: %s",
                restore_messages(task, restore->progress.sent), task->error.text);
}

/* By the broker's count, which other producers add to. UNKNOWN if that cannot be told. */
static Number arrivals_at(const Restoration *restore, const RestoreTarget *target)
{
    const Task *task = restore->task;
    const Inventory *then = mbeans_lists(&task->planned, restore->resending.broker);
    const Inventory *now = mbeans_lists(&task->now, restore->resending.broker);
    const Destination *row = restore_row(restore, &task->now, target);
    bool comparable = row && then && str_equal(then->broker_id, now->broker_id) &&
                      known(row->enqueued) && known(target->enqueued);
    return comparable ? row->enqueued - target->enqueued : UNKNOWN;
}

static const RestoreTarget *find_short_target(const Restoration *restore)
{
    FOR_EACH (const RestoreTarget, target, restore->targets) {
        Number arrivals = arrivals_at(restore, target);
        if (known(arrivals) && arrivals < target->sent)
            return target;
    }
    return NULL;
}

/* The broker that took the messages has been restarted, or no longer answers. */
static bool broker_is_lost(const Restoration *restore)
{
    const Inventory *then = mbeans_lists(&restore->task->planned, restore->resending.broker);
    const Inventory *now = mbeans_lists(&restore->task->now, restore->resending.broker);
    return then && !(now && str_equal(then->broker_id, now->broker_id));
}

static bool read_back(Task *task, void *argument)
{
    Restoration *restore = argument;
    Deadline patience = task_deadline(task, COUNTING_LIMIT);
    const RestoreTarget *target = NULL;
    do {
        if (!task_look(task, LOOK_LISTS))
            return false;
        target = find_short_target(restore);
    } while (target && deadline_left(patience) &&
             wait_for(-1, 0, task_deadline(task, COUNTING_POLL)) == WAIT_TIMEOUT);
    if (restore->sent && broker_is_lost(restore))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s, then stopped or could not be read; check the "
                    "depths, as only persistent messages outlast a restart",
                    restore_messages(task, restore->sent));
    return !target ||
           TASK_FAIL(task,
                     "%s counts only %s of the %s that the broker took; look for the rest among "
                     "dead letters and where it forwards",
                     jms_destination_text(task->arena, target->destination),
                     format_count(task->arena, figure_of(arrivals_at(restore, target))),
                     restore_messages(task, target->sent));
}

void restore_plan_sending(Restoration *restore)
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
              (Step){"verify", "Read back", .command = "Jolokia: read EnqueueCount and QueueSize",
                     .check = "Each destination that keeps a count has counted what it was sent",
                     .run = read_back, .argument = restore});
}

static void report_target(Restoration *restore, const RestoreTarget *target)
{
    Task *task = restore->task;
    const char *name = jms_destination_text(task->arena, target->destination);
    const Destination *row = restore_row(restore, &task->now, target);
    if (target->sent && restore->progress.finished && !known(arrivals_at(restore, target)))
        report_say(task, TONE_UNKNOWN, "committed",
                   "%s: the broker confirmed each commit; it gave no count to compare", name);
    else if (row && known(row->depth) && target < restore->targets.items + RESTORE_TARGETS_SHOWN)
        report_say(task, TONE_PLAIN, "depth", "%s: %s before, %s now", name,
                   format_count(task->arena, figure_of(target->depth)),
                   format_count(task->arena, figure_of(row->depth)));
}

void restore_report(Task *task)
{
    Restoration *restore = task->state;
    const ResendProgress *progress = &restore->progress;
    Number earlier = progress->sent - restore->sent;
    report_say(task, progress->finished || !restore->file.count ? TONE_GOOD : TONE_WARNING,
               "restored", "%s%s", restore_messages(task, restore->sent),
               earlier ? arena_printf(task->arena, ", and %s by earlier runs",
                                      format_count(task->arena, figure_of(earlier)))
                       : "");
    FOR_EACH (const RestoreTarget, target, restore->targets)
        report_target(restore, target);
    if (progress->held)
        report_say(task, TONE_WARNING, "expired",
                   "%s left in the file; run it again with --expired revive to send them",
                   restore_messages(task, progress->held));
    json_put_text(&task->json, "file", restore->file.path);
    json_put_number(&task->json, "restored", restore->sent);
    json_put_number(&task->json, "restored_before", earlier);
    json_put_number(&task->json, "expired", progress->held);
    json_put_number(&task->json, "never_removed", restore->stayed);
}

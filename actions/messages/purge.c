/* `purge`: removes a queue's messages, each only after it has been synced to a backup file. */
#include "actions/common/connector.h"
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/journal_gc.h"
#include "actions/messages/messages.h"
#include "actions/messages/saved_takes.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "probes/model/names.h"

typedef struct {
    JmxQueue queue;
    bool first;             /* no other queue is purged before this one */
    Number before, removed; /* messages, or UNKNOWN */
} JmxPurge;

typedef ARRAY(JmxPurge) JmxPurges;

typedef struct {
    SavedTakes saved; /* must be first */
    Selection selection;
    JmxPurges jmx_purges; /* with --no-backup, in place of the two above */
    JournalGc gc;
} Purge;

static bool uses_jmx_purge(const Task *task)
{
    return request_has(task->request, NO_BACKUP);
}

static bool parse(Task *task)
{
    Selection *selection = &((Purge *)task->state)->selection;
    if (!filtered_takes_parse(task, selection))
        return false;
    bool filtered = request_has(task->request, ROTATE) || selection_has_condition(selection) ||
                    known(selection->count);
    return !filtered || !uses_jmx_purge(task) ||
           TASK_FAIL(task, NO_BACKUP " uses the broker's own purge, which removes every message; "
                                     "it cannot be combined with " SELECTOR ", " OLDER_THAN
                                     ", " COUNT ", " ID " or " ROTATE);
}

/* --no-backup calls purge() on the queue's MBean. Unlike a consumer, that reaches no other queue
 * even if the name contains a wildcard or a comma. */

enum { TIMEOUT_PER_MESSAGE = 20 }; /* ms; a store on NFS can be that slow */

static JmxChange purge_operation(const Task *task, const JmxPurge *purge)
{
    return (JmxChange){destination_mbean(task->arena, purge->queue.row), .operation = "purge()"};
}

/* The broker has confirmed the purge, so a failure to read back makes the outcome unknown. */
static bool verify_jmx_purge(Task *task, JmxPurge *purge, const QueueStats *before)
{
    QueueStats after;
    if (!mbeans_queue_stats(task, &purge->queue, QUEUE_STATS_BASIC, &after))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker purged %.200s, which could not be read back: %s", purge->queue.name,
                    task->error.text);
    if (!known(before->depth) || !known(after.depth))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker purged %.200s, but keeps no counts with which to verify that; "
                    "check the queue",
                    purge->queue.name);
    Number arrivals = after.enqueued - before->enqueued;
    purge->removed = after.dequeued - before->dequeued;
    return after.depth <= arrivals ||
           TASK_FAIL(task, "the broker's purge left %s in %.200s; see its log, and run this again",
                     task_messages(task, after.depth - arrivals), purge->queue.name);
}

static bool run_jmx_purge(Task *task, void *argument)
{
    JmxPurge *purge = argument;
    QueueStats before;
    if (!mbeans_queue_stats(task, &purge->queue, QUEUE_STATS_BASIC, &before)) {
        task->changed_nothing = purge->first;
        return false;
    }
    purge->before = before.depth;
    JmxChange change = purge_operation(task, purge);
    JmxResult result;
    Millis limit = MBEAN_LIMIT + (before.depth > 0 ? before.depth * TIMEOUT_PER_MESSAGE : 0);
    bool done = mbeans_change(task, purge->queue.broker, &change, purge->first, limit, &result);
    purge->removed = result.untouched ? 0 : UNKNOWN;
    return done && verify_jmx_purge(task, purge, &before);
}

/* Adds a step for each operand. */
static bool purge_jmx_plan(Task *task, const JmxBroker *broker, JmxPurges *purges)
{
    Number depth = 0;
    FOR_EACH (const Operand, operand, task->request->operands) {
        JmxPurge *purge = ARRAY_PUSH(task->arena, *purges);
        *purge = (JmxPurge){.first = purges->count == 1, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &purge->queue))
            return false;
        mbeans_plan_queue(task, &purge->queue);
        depth = number_add(depth, purge->queue.row->depth);
    }
    const char *what = arena_printf(task->arena, "%s from %s, with no backup",
                                    selection_title(task, &SELECTION_OF_ALL, depth, false),
                                    selection_queues(task));
    plan_effect(task, "Removes %s", what);
    plan_risk(task, TONE_CRITICAL, "lost",
              "Every message is lost permanently, including those in flight to a consumer, and "
              "those that arrive before the purge runs");
    plan_outage(task, UNKNOWN, "the queue's producers are blocked during the purge");
    plan_confirmation(task, "purge %s", what);
    FOR_EACH (JmxPurge, purge, *purges) {
        JmxChange change = purge_operation(task, purge);
        plan_step(task,
                  (Step){arena_printf(task->arena, "purge %s", purge->queue.name),
                         arena_printf(task->arena, "Purge %s", purge->queue.name),
                         .command = jolokia_describe(task->arena, &change),
                         .check = "the queue contains no more messages than have arrived since",
                         run_jmx_purge, purge});
    }
    return true;
}

static void purge_jmx_report(Task *task, const JmxPurges *purges)
{
    Number removed = 0;
    json_begin_array(&task->json, "queues");
    FOR_EACH (const JmxPurge, purge, *purges) {
        json_begin_object(&task->json, NULL);
        mbeans_report_queue(task, purge->queue.name, purge->before, purge->removed, "removed");
        json_end_object(&task->json);
        removed = number_add(removed, purge->removed);
    }
    json_end_array(&task->json);
    json_put_number(&task->json, "removed", removed);
    if (known(removed))
        report_result(task, task_succeeded(task) ? TONE_GOOD : TONE_WARNING,
                      "Removed %s from %s, with no backup", task_messages(task, removed),
                      selection_queues(task));
    else
        report_result(task, TONE_WARNING, "It is not known how many messages were removed");
}

/* The purge with a backup */

static bool plan_with_backup(Task *task, Purge *purge)
{
    if (!saved_takes_plan(task, purge->selection))
        return false;
    filtered_takes_plan_summary(task, &purge->saved.takes, "Removes", "");
    plan_note(task, TONE_WARNING, "removes", "%s",
              selection_describe(task, &purge->selection, "message"));
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost: each message is saved first, and messages that arrive after the "
              "confirmation stay");
    return true;
}

/* The action */

static void plan_journal_gc(Task *task, Purge *purge, const JmxBroker *broker)
{
    const Selection *selection = &purge->selection;
    PurgeScope scope = {
        .first = known(selection->count) && !selection->selector ? selection->count : 0,
        .ids = selection->ids.count ? &selection->ids : NULL,
        .sent_before = known(selection->older_than) ? clock_wall() - selection->older_than : 0,
        .at_most = selection->selector != NULL,
        .transacted = !uses_jmx_purge(task),
    };
    FOR_EACH (const Operand, queue, task->request->operands) {
        scope.target = queue_address(task->arena, queue->name);
        journal_gc_forecast(task, &purge->gc, NULL, scope);
    }
    journal_gc_plan(task, &purge->gc, broker);
}

static bool plan(Task *task)
{
    Purge *purge = task->state;
    if (request_has(task->request, FINISH_ROTATION))
        return filtered_takes_plan_finish(task, &purge->saved.takes);
    const JmxBroker *broker = mbeans_open(task, active_broker(&task->now));
    if (!broker || !(uses_jmx_purge(task) ? purge_jmx_plan(task, broker, &purge->jmx_purges)
                                          : plan_with_backup(task, purge)))
        return false;
    plan_journal_gc(task, purge, broker);
    if (!uses_jmx_purge(task))
        filtered_takes_plan_check(task, &purge->saved.takes, NULL);
    return true;
}

static void report(Task *task)
{
    Purge *purge = task->state;
    if (uses_jmx_purge(task))
        purge_jmx_report(task, &purge->jmx_purges);
    else
        filtered_takes_report(task, &purge->saved.takes, "removed", "");
    backup_report(task, &purge->saved.backup);
    journal_gc_report(task, &purge->gc);
}

/* The broker's own purge uses no OpenWire connection, so it skips the next two guards. */

static bool has_plain_names(Task *task)
{
    return uses_jmx_purge(task) || GUARD_PLAIN_NAME.passes(task);
}

static bool has_transport(Task *task)
{
    return uses_jmx_purge(task) || GUARD_TRANSPORT.passes(task);
}

static const Guard PLAIN_NAME = {"plain-name", GUARD_STATE, has_plain_names, false};
static const Guard TRANSPORT = {"transport", GUARD_ABILITY, has_transport, false};

const Action ACTION_PURGE = {
    .name = "purge",
    .help = "Back up a queue's messages, then remove them",
    .example = "purge orders --older-than 7d",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            SELECTION_OPTIONS("Remove"),
            ROTATION_OPTIONS,
            {NO_BACKUP, NULL,
             .help = "Remove all messages with the broker's own purge, without a backup. Needs "
                     "no-backup in `allow`"},
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_REAL_NAME, &PLAIN_NAME, &TRANSPORT,
                                     &GUARD_NO_BACKUP, &GUARD_ROTATION, &GUARD_UNFINISHED_ROTATION,
                                     &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Purge),
    .parse = parse,
    .plan = plan,
    .report = report,
};

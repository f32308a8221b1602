#include "actions/messages/purge_jmx.h"

#include "probes/base/format.h"

enum { TIMEOUT_PER_MESSAGE = 20 }; /* ms; a store on NFS can be that slow */

static JmxChange purge_operation(const JmxPurge *purge)
{
    return (JmxChange){purge->queue.row->mbean, .operation = "purge()"};
}

/* The broker has confirmed the purge, so any failure to read the result makes the outcome
 * unknown. */
static bool verify(Task *task, JmxPurge *purge, const QueueStats *before)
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
                     format_plural(task->arena, after.depth - arrivals, "message"),
                     purge->queue.name);
}

static bool run(Task *task, void *argument)
{
    JmxPurge *purge = argument;
    QueueStats before;
    if (!mbeans_queue_stats(task, &purge->queue, QUEUE_STATS_BASIC, &before)) {
        task->changed_nothing = purge->first;
        return false;
    }
    purge->before = before.depth;
    JmxChange change = purge_operation(purge);
    JmxResult result;
    Millis limit = MBEAN_LIMIT + (before.depth > 0 ? before.depth * TIMEOUT_PER_MESSAGE : 0);
    bool done = mbeans_change(task, purge->queue.broker, &change, purge->first, limit, &result);
    purge->removed = result.untouched ? 0 : UNKNOWN;
    return done && verify(task, purge, &before);
}

bool purge_jmx_plan(Task *task, const JmxBroker *broker, JmxPurges *purges)
{
    FOR_EACH (const Operand, operand, task->request->operands) {
        JmxPurge *purge = ARRAY_PUSH(task->arena, *purges);
        *purge = (JmxPurge){.first = purges->count == 1, .before = UNKNOWN};
        if (!mbeans_open_queue(task, broker, operand->name, &purge->queue))
            return false;
        mbeans_plan_queue(task, &purge->queue);
    }
    plan_note(task, TONE_CRITICAL, "lost",
              "every message, permanently. That includes messages in flight to a consumer, and "
              "those that arrive before the purge runs. Producers are blocked during the purge");
    FOR_EACH (JmxPurge, purge, *purges) {
        JmxChange change = purge_operation(purge);
        plan_step(task,
                  (Step){arena_printf(task->arena, "purge %s", purge->queue.name),
                         arena_printf(task->arena, "Purge %s", purge->queue.name),
                         .command = jolokia_describe(task->arena, &change),
                         .check = "the queue contains no more messages than have arrived since",
                         run, purge});
    }
    return true;
}

void purge_jmx_report(Task *task, const JmxPurges *purges)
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
}

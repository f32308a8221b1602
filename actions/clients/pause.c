/* `pause` and `resume`: stop and restart a queue's dispatch to its consumers. The broker keeps the
 * pause only in memory, so it ends at a restart or a failover. */
#include "actions/clients/clients.h"
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "probes/base/format.h"

typedef struct {
    JmxQueue queue;
    Tristate paused; /* as it was last read */
} PausedQueue;

/* The task's state. */
typedef struct {
    ARRAY(PausedQueue) queues;
    const char *subject; /* "orders", or "3 queues" */
    bool changed;
} Pause;

static bool pauses(const Task *task)
{
    return task->request->action == &ACTION_PAUSE;
}

static const char *state_name(Tristate paused)
{
    return paused == YES ? "paused" : paused == NO ? "not paused" : "in an unknown state";
}

static JmxChange operation_on(const Task *task, const PausedQueue *each)
{
    return (JmxChange){destination_mbean(task->arena, each->queue.row),
                       .operation = pauses(task) ? "pause()" : "resume()"};
}

/* This also fails if the broker has restarted, or if the MBean now belongs to another queue. */
static bool read_state(Task *task, PausedQueue *each)
{
    QueueStats stats;
    bool read = mbeans_queue_stats(task, &each->queue, QUEUE_STATS_BASIC, &stats);
    each->paused = read ? stats.paused : TRI_UNKNOWN;
    return read;
}

static bool change_state(Task *task, void *argument)
{
    Pause *all = task->state;
    PausedQueue *each = argument;
    const char *name = each->queue.name;
    if (!read_state(task, each)) {
        task->changed_nothing = !all->changed;
        return false;
    }
    JmxChange change = operation_on(task, each);
    JmxResult result;
    if (!mbeans_change(task, each->queue.broker, &change, !all->changed, MBEAN_LIMIT, &result)) {
        each->paused = result.untouched ? each->paused : TRI_UNKNOWN;
        return false;
    }
    all->changed = true;
    if (!read_state(task, each) || each->paused == TRI_UNKNOWN)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker accepted the call, but whether %.200s is paused could not be read "
                    "back; check with amqtop status",
                    name);
    return each->paused == tristate(pauses(task)) ||
           TASK_FAIL(task,
                     "the broker accepted the call, and yet %.200s is %s; somebody else may have "
                     "changed it back",
                     name, state_name(each->paused));
}

static void plan_queue(Task *task, PausedQueue *each)
{
    Arena *arena = task->arena;
    const char *name = each->queue.name;
    mbeans_plan_queue(task, &each->queue);
    if (each->paused == tristate(pauses(task)))
        plan_note(task, TONE_PLAIN, "", "It is %s already, so this changes nothing",
                  state_name(each->paused));
    JmxChange change = operation_on(task, each);
    plan_step(task, (Step){arena_printf(arena, "%s %s", task->request->action->name, name),
                           arena_printf(arena, "%s %s", pauses(task) ? "Pause" : "Resume", name),
                           .command = jolokia_describe(arena, &change),
                           .check = arena_printf(arena, "the queue's Paused attribute is %s",
                                                 pauses(task) ? "true" : "false"),
                           change_state, each});
}

static const char *consumers_text(Task *task, const QueueStats *sum)
{
    const char *count = format_plural(task->arena, sum->consumers, "consumer");
    return sum->consumers ? arena_printf(task->arena, "its %s", count)
                          : "any consumer that connects";
}

/* `sum` has the figures of all the queues together. */
static void plan_pause(Task *task, const char *subject, const QueueStats *sum)
{
    plan_effect(task, "Stops the dispatch from %s to %s", subject, consumers_text(task, sum));
    if (sum->consumers)
        plan_risk(task, sum->in_flight ? TONE_WARNING : TONE_PLAIN, "prefetched",
                  "Consumers still work through the %s that they have prefetched",
                  sum->in_flight ? task_messages(task, sum->in_flight) : "messages");
    plan_risk(task, TONE_WARNING, "producers",
              "Producers carry on until a memory or store limit blocks them, and messages still "
              "expire");
    plan_risk(task, TONE_WARNING, "not kept",
              task->pair->single ? "A restart ends the pause, unannounced"
                                 : "A restart or a failover ends the pause, unannounced");
    plan_outage(task, UNKNOWN, "its consumers get nothing until you resume it");
}

static void plan_resume(Task *task, const char *subject, const QueueStats *sum)
{
    plan_effect(task, "Lets %s dispatch its %s to %s", subject, task_messages(task, sum->depth),
                consumers_text(task, sum));
    plan_risk(task, sum->depth ? TONE_WARNING : TONE_PLAIN, "backlog",
              "Consumers get the backlog at once, so the reason for the pause must be gone");
    plan_outage(task, 0, "producers and consumers carry on");
}

static bool plan(Task *task)
{
    Pause *all = task->state;
    const JmxBroker *broker = mbeans_open(task, active_broker(&task->now));
    if (!broker)
        return false;
    QueueStats sum = {0};
    FOR_EACH (const Operand, operand, task->request->operands) {
        PausedQueue *each = ARRAY_PUSH(task->arena, all->queues);
        QueueStats stats;
        if (!mbeans_open_queue(task, broker, operand->name, &each->queue) ||
            !mbeans_queue_stats(task, &each->queue, QUEUE_STATS_BASIC, &stats))
            return false;
        each->paused = stats.paused;
        sum.depth = number_add(sum.depth, stats.depth);
        sum.consumers = number_add(sum.consumers, stats.consumers);
        sum.in_flight = number_add(sum.in_flight, stats.in_flight);
    }
    all->subject = all->queues.count == 1
                       ? all->queues.items->queue.name
                       : format_plural(task->arena, (Number)all->queues.count, "queue");
    (pauses(task) ? plan_pause : plan_resume)(task, all->subject, &sum);
    plan_confirmation(task, "%s %s", task->request->action->name, all->subject);
    FOR_EACH (PausedQueue, each, all->queues)
        plan_queue(task, each);
    return true;
}

static void report(Task *task)
{
    const Pause *all = task->state;
    Request *resume = NULL;
    size_t done = 0;
    json_begin_array(&task->json, "queues");
    FOR_EACH (const PausedQueue, each, all->queues) {
        const char *name = each->queue.name;
        bool wanted = each->paused == tristate(pauses(task));
        done += wanted;
        report_note(task, wanted ? TONE_PLAIN : TONE_WARNING, "queue", "%s is %s", name,
                    state_name(each->paused));
        json_begin_object(&task->json, NULL);
        json_put_text(&task->json, "name", name);
        json_put_flag(&task->json, "paused", each->paused);
        json_end_object(&task->json);
        if (!pauses(task) || !wanted)
            continue;
        if (!resume)
            resume = report_next(task, &ACTION_RESUME, "When the consumers may go on, resume");
        request_add_operand(task->arena, resume, (Operand){name, NULL});
    }
    json_end_array(&task->json);
    if (done == all->queues.count)
        report_result(task, TONE_GOOD,
                      pauses(task) ? "Paused %s, until %s restarts or fails over"
                                   : "Resumed %s on %s",
                      all->subject, all->queues.items->queue.broker->name);
}

static const char *why_not_pause(const Target *target)
{
    return target->paused == YES ? "it is already paused" : NULL;
}

static const char *why_not_resume(const Target *target)
{
    return target->paused == NO ? "it is not paused" : NULL;
}

static const Guard *const GUARDS[] = {MESSAGE_GUARDS, &GUARD_REAL_NAME, NULL};

const Action ACTION_PAUSE = {
    .name = "pause",
    .help = "Stop a queue's dispatch to its consumers",
    .example = "pause orders",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .guards = GUARDS,
    .state_size = sizeof(Pause),
    .plan = plan,
    .report = report,
    .why_not_on = why_not_pause,
};

const Action ACTION_RESUME = {
    .name = "resume",
    .help = "Let a paused queue dispatch again",
    .example = "resume orders",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .guards = GUARDS,
    .state_size = sizeof(Pause),
    .plan = plan,
    .report = report,
    .why_not_on = why_not_resume,
};

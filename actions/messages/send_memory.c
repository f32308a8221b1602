#include "actions/messages/send_memory.h"

#include <sys/param.h>

#include "probes/messages/browse_limits.h"
#include "probes/openwire/client_write.h"

enum { TRANSACTION_MEMORY = TRANSACTION_BYTES + TRANSACTION_MESSAGES * BROWSE_MESSAGE_OVERHEAD };

/* A cache that is off is empty when it comes on again. The broker's percentage is rounded down. */
static Number cache_space(const QueueStats *stats)
{
    bool off = stats->cache_enabled == NO;
    Number own =
        stats->memory_limit / 100 * BROWSE_HIGH_WATER_PERCENT - (off ? 0 : stats->memory_bytes);
    if (stats->broker_memory_limit <= 0 || !known(stats->broker_memory_percent))
        return own;
    Number percent = BROWSE_HIGH_WATER_PERCENT - (off ? 0 : stats->broker_memory_percent + 1);
    return MIN(own, stats->broker_memory_limit / 100 * percent);
}

/* A failure does not fail the task. `row` may be NULL. */
static TargetMemory read_memory(SendCheck *check, const DestinationRow *row)
{
    Task *task = check->task;
    QueueStats stats;
    bool read =
        row && (check->jmx || (check->jmx = mbeans_open(task, check->broker))) &&
        mbeans_queue_stats(task, &(JmxQueue){row->destination->name, check->jmx, row->destination},
                           QUEUE_STATS_BASIC, &stats);
    task->error = (Error){0};
    if (!read || stats.memory_limit <= 0 || !known(stats.memory_bytes))
        return (TargetMemory){INT64_MAX, .cache_space = INT64_MAX};
    Number limit = stats.memory_limit, space = cache_space(&stats);
    if (task_installation(task, check->broker)->xml.adapter == ADAPTER_JDBC)
        space = INT64_MAX; /* it stores nothing asynchronously */
    return (TargetMemory){MAX(1, MIN(limit / 5, (limit - stats.memory_bytes) / 2)), space,
                          .read_below = space == INT64_MAX ? 0 : MAX(space / 2, 0)};
}

/* A new queue has no MBean that shows its limit until the first message has been sent. */
Number send_memory_allowance(SendCheck *check)
{
    Task *task = check->task;
    Number smallest = INT64_MAX;
    bool refreshed = false;
    FOR_EACH (SendTarget, target, check->targets) {
        TargetMemory *memory = &target->memory;
        if (target->destination.kind == JMS_QUEUE && memory->cache_space <= memory->read_below) {
            if (target->evidence.sent && !refreshed && !send_check_row(check, &task->now, target))
                refreshed = task_refresh(task, REFRESH_LISTS);
            const DestinationRow *row = send_check_row(check, &task->now, target);
            if (row || target->evidence.sent)
                *memory = read_memory(check, row);
        }
        smallest = memory->allowance ? MIN(smallest, memory->allowance) : smallest;
    }
    return smallest;
}

/* The whole of the next transaction is in memory before the cache is offered its first message. */
void send_memory_add(SendCheck *check, JmsMessage *message)
{
    TargetMemory *memory = &send_check_target(check, message->destination)->memory;
    Number bytes =
        (Number)(message->body.length + message->properties.length) + BROWSE_MESSAGE_OVERHEAD;
    memory->cache_space -= bytes;
    message->bridged = memory->allowance &&
                       memory->cache_space < MIN(memory->allowance, TRANSACTION_MEMORY) + 2 * bytes;
}

#include "actions/messages/send_memory.h"

#include <sys/param.h>

#include "actions/common/connector.h"
#include "actions/common/filler.h"
#include "probes/messages/browse_limits.h"
#include "probes/openwire/client_write.h"

enum {
    MAX_RESERVE = 4 << 20,
    MAX_FILLERS = 3,         /* in a row; each further one would fail for the same reason */
    FILLER_CEILING = 95,     /* percent of a memory limit; at 100 the producers block */
    FLAGGED_TRANSACTION = 2, /* within the reserve; the first may have been gathered at full size */
};

/* The bytes that the broker can take until it is at `percent`. It rounds its percentage down. */
static Number broker_space(const QueueStats *stats, Number percent)
{
    return stats->broker_memory_limit > 0 && known(stats->broker_memory_percent)
               ? stats->broker_memory_limit / 100 * (percent - stats->broker_memory_percent - 1)
               : INT64_MAX;
}

static Number bytes_in_memory(const JmsMessage *message)
{
    return (Number)(message->body.length + message->properties.length) + BROWSE_MESSAGE_OVERHEAD;
}

void send_memory_expect(SendTarget *target, const JmsMessage *message, Number number)
{
    target->memory.largest = MAX(target->memory.largest, bytes_in_memory(message));
    if (message->persistent)
        target->memory.last_number = number;
}

static void estimate_space(TargetMemory *memory, const QueueStats *stats)
{
    Number limit = stats->memory_limit, used = stats->memory_bytes;
    Number mark = limit * browse_high_water(stats) / 100;
    memory->reserve = MIN(mark / 4, MAX_RESERVE);
    memory->cache_space = MIN(mark - used, broker_space(stats, 100));
    memory->filler_space =
        MIN(limit * FILLER_CEILING / 100 - used, broker_space(stats, FILLER_CEILING));
    if (memory->caches) /* two transactions must fit into the reserve */
        memory->allowance = MAX(1, MIN(memory->allowance, memory->reserve / 2));
    else /* the cache does not come on again until the store's backlog has been paged in */
        memory->cache_space =
            MAX(memory->cache_space, MIN(mark, number_add(stats->stored_bytes, -used)));
    memory->read_below =
        MAX(memory->cache_space / 2, memory->caches ? memory->reserve + memory->largest : 0);
}

static void note_cache_state(SendCheck *check, SendTarget *target, const QueueStats *stats)
{
    TargetMemory *memory = &target->memory;
    memory->caches = stats->cache_enabled == YES;
    memory->is_private = !send_check_row(check, &check->task->planned, target) &&
                         known(stats->enqueued) && stats->enqueued <= target->evidence.sent;
    if (memory->caches && memory->added) {
        memory->exposed = !memory->flagging;
        memory->flag_cached |= memory->flagging;
    } else if (stats->cache_enabled == NO) {
        if (memory->exposed && !memory->is_private && !target->evidence.cache_overrun) {
            target->evidence.cache_overrun = true;
            step_note(check->task, TONE_WARNING, "The cache of %.200s has filled unexpectedly",
                      target->destination.name);
        }
        memory->exposed = memory->flag_cached = false;
        memory->fillers = 0;
    }
}

/* A failure does not fail the task. */
static void read_memory(SendCheck *check, SendTarget *target)
{
    Task *task = check->task;
    const DestinationRow *row = send_check_row(check, &task->now, target);
    TargetMemory *memory = &target->memory;
    QueueStats stats;
    bool read =
        row && (check->jmx || (check->jmx = mbeans_open(task, check->broker))) &&
        mbeans_queue_stats(task, &(JmxQueue){row->destination->name, check->jmx, row->destination},
                           QUEUE_STATS_BASIC, &stats) &&
        stats.memory_limit > 0 && known(stats.memory_bytes);
    task->error = (Error){0};
    if (!read && memory->allowance) /* the estimate stands, and the next transaction asks again */
        return;
    stats.memory_bytes = read ? MAX(stats.memory_bytes - memory->filler_bytes, 0) : 0;
    memory->allowance =
        read ? MAX(1, MIN(stats.memory_limit / 5, (stats.memory_limit - stats.memory_bytes) / 2))
             : INT64_MAX;
    memory->cache_space = INT64_MAX;
    /* JDBC stores nothing asynchronously. */
    if (read && task_installation(task, check->broker)->xml.adapter != ADAPTER_JDBC) {
        note_cache_state(check, target, &stats);
        estimate_space(memory, &stats);
    }
}

static void hold_filler(SendCheck *check, SendTarget *target)
{
    Task *task = check->task;
    TargetMemory *memory = &target->memory;
    /* It takes more than is needed, since consumers may free some. */
    Number bytes =
        MIN(memory->cache_space + memory->reserve, MIN(memory->filler_space, MAX_FILLER_BYTES));
    if (memory->fillers >= MAX_FILLERS)
        return;
    memory->fillers++;
    if (memory->cache_space <= 0 || bytes <= memory->cache_space)
        return;
    memory->filler = connector_open(task, check->broker);
    task->error = (Error){0};
    if (memory->filler && filler_send(memory->filler, target->destination.name, (size_t)bytes,
                                      task_timeout(task, CONNECTOR_LIMIT)))
        memory->filler_bytes = bytes;
}

static void release_filler(SendCheck *check, TargetMemory *memory)
{
    if (memory->filler_bytes) /* unlike a close, this has freed the memory when it returns */
        openwire_rollback(memory->filler, task_timeout(check->task, CONNECTOR_LIMIT), &(Error){0});
    if (memory->filler)
        openwire_close(memory->filler);
    memory->filler = NULL;
    memory->filler_bytes = 0;
}

/* The broker is asked before the filler goes, since the cache may come on again at once. */
static void end_transaction(SendCheck *check, bool is_last)
{
    FOR_EACH (SendTarget, target, check->targets) {
        TargetMemory *memory = &target->memory;
        /* The whole of a transaction is in memory before the cache is offered its first message. */
        memory->exposed |=
            memory->added && memory->caches && !memory->flagging && memory->cache_space > 0;
        bool is_due =
            is_last ? memory->exposed : memory->used && memory->cache_space <= memory->read_below;
        if (memory->allowance && (is_due || memory->flagging))
            read_memory(check, target);
        release_filler(check, memory);
        memory->was_used = memory->used;
        memory->used = memory->added = memory->flagging = false;
    }
}

void send_memory_next(SendCheck *check)
{
    end_transaction(check, false);
}

static bool is_nearly_full(const TargetMemory *memory)
{
    return memory->caches && !memory->is_private &&
           (memory->flag_cached || memory->cache_space < memory->reserve + memory->largest);
}

/* A new queue has no MBean that shows its limit until the first message has been sent. */
Number send_memory_allowance(SendCheck *check)
{
    Task *task = check->task;
    Number smallest = INT64_MAX;
    bool refreshed = false;
    FOR_EACH (SendTarget, target, check->targets) {
        TargetMemory *memory = &target->memory;
        if (target->destination.kind == JMS_QUEUE && !memory->allowance) {
            if (target->evidence.sent && !refreshed && !send_check_row(check, &task->now, target))
                refreshed = task_refresh(task, REFRESH_LISTS);
            if (target->evidence.sent || send_check_row(check, &task->now, target))
                read_memory(check, target);
            memory->exposed = memory->caches && target->evidence.persistent;
        }
        bool singly = is_nearly_full(memory) && memory->fillers < MAX_FILLERS &&
                      (memory->was_used || !target->evidence.sent);
        if (memory->allowance)
            smallest = MIN(smallest, singly ? 1 : memory->allowance);
    }
    return smallest;
}

void send_memory_add(SendCheck *check, JmsMessage *message, bool is_last)
{
    SendTarget *target = send_check_target(check, message->destination);
    TargetMemory *memory = &target->memory;
    Number bytes = bytes_in_memory(message);
    if (message->persistent && !memory->added) {
        memory->near_transactions = is_nearly_full(memory) ? memory->near_transactions + 1 : 0;
        if (memory->flag_cached)
            hold_filler(check, target);
    }
    memory->cache_space -= bytes;
    memory->used = true;
    memory->added |= message->persistent;
    bool is_time = memory->near_transactions >= FLAGGED_TRANSACTION ||
                   memory->cache_space < MAX(2 * bytes, memory->largest + memory->reserve / 4);
    memory->flagging |= message->persistent && memory->caches &&
                        (memory->flag_cached || (is_time && !is_last && !memory->is_private));
    message->bridged = memory->flagging;
}

void send_memory_finish(SendCheck *check)
{
    end_transaction(check, true);
    FOR_EACH (const SendTarget, target, check->targets)
        if (target->memory.flag_cached && target->memory.cache_space > 0)
            step_note(
                check->task, TONE_WARNING,
                "The cache of %.200s is nearly full. If transactions alone fill the rest, the "
                "broker may remove their messages from its store, so let consumers empty the "
                "queue before a restart",
                target->destination.name);
}

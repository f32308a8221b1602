#include "actions/common/mbeans.h"

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/jolokia/hidden_queues.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"

const Inventory *mbeans_inventory(const PairState *state, size_t broker)
{
    const Observations *observed = broker < PAIR_SIZE ? &state->observed[broker] : NULL;
    bool fresh = observed && observed->inventory && observed->stats &&
                 !observed->inventory_attempt.error.kind &&
                 str_equal(observed->inventory->broker_id, observed->stats->broker_id);
    return fresh ? observed->inventory : NULL;
}

static void close_broker(void *resource)
{
    JmxBroker *broker = resource;
    jolokia_free(broker->jolokia);
    shared_release(broker->stats);
    shared_release(broker->inventory);
}

JmxBroker *mbeans_open(Task *task, size_t broker)
{
    const BrokerStats *stats = broker < PAIR_SIZE ? task_broker(task, broker)->stats : NULL;
    if (!stats || !stats->mbean) {
        error_set(&task->error, ERROR_FAILED, "Jolokia does not answer for %s; see amqtop doctor",
                  broker < PAIR_SIZE ? task_broker_name(task, broker) : "an active broker");
        return NULL;
    }
    const BrokerLinks *links = &task->links[broker];
    JmxBroker *jmx = ARENA_NEW(task->arena, JmxBroker);
    *jmx = (JmxBroker){broker, links->config->name, shared_retain(stats),
                       shared_retain(mbeans_inventory(&task->now, broker)),
                       jolokia_new(links->config, links->login, links->ssh)};
    return task_defer(task, close_broker, jmx);
}

bool mbeans_change(Task *task, const JmxBroker *broker, const JmxChange *change, bool first,
                   Millis limit, JmxResult *result)
{
    JmxResult own;
    result = result ? result : &own;
    if (jolokia_change(broker->jolokia, change, result, deadline_in(task_limit(task, limit), NULL),
                       &task->error))
        return true;
    task->changed_nothing = first && result->untouched;
    return false;
}

static void explain_absence(Task *task, const Inventory *inventory, const char *name)
{
    Strings names = {0};
    const char *otherwise =
        inventory->caveat ? inventory->caveat : "amqtop status --json lists them";
    const char *bare = str_after(name, "queue://");
    FOR_EACH (const Destination, row, inventory->destinations) {
        if (row->kind == DESTINATION_TOPIC && str_equal(name, row->name))
            otherwise = "that is a topic, whose messages wait in its durable subscriptions";
        if (row->kind != DESTINATION_QUEUE)
            continue;
        if (queues_share_mbean_name(name, row->name)) {
            error_set(&task->error, ERROR_FAILED,
                      "%.200s has no MBean of its own: its MBean name belongs to another queue, "
                      "%.200s, which amqtop will not touch. Use a JMS client instead",
                      name, row->name);
            return;
        }
        *ARRAY_PUSH(task->arena, names) = row->name;
    }
    error_set(&task->error, ERROR_FAILED, "the broker shows no queue named %.200s; %s", name,
              spelling_suggestion(task->arena, bare ? bare : name, names, otherwise));
}

const Destination *mbeans_find_queue(Task *task, const Inventory *inventory, const char *name)
{
    if (!inventory || !inventory->has_destinations) {
        error_set(&task->error, ERROR_FAILED, "the broker's queues could not be read; %s",
                  inventory && inventory->caveat ? inventory->caveat : "see amqtop doctor");
        return NULL;
    }
    const Destination *row = inventory_find_queue(inventory, name);
    if (!row)
        explain_absence(task, inventory, name);
    return row;
}

bool mbeans_open_queue(Task *task, const JmxBroker *broker, const char *name, JmxQueue *queue)
{
    const Destination *row = mbeans_find_queue(task, broker->inventory, name);
    if (row)
        *queue = (JmxQueue){row->name, broker, row};
    return row != NULL;
}

bool mbeans_queue_stats(Task *task, const JmxQueue *queue, QueueStatsScope scope, QueueStats *stats)
{
    if (!jolokia_read_queue_stats(queue->broker->jolokia, queue->broker->stats, queue->row, scope,
                                  stats, task_timeout(task, MBEAN_LIMIT), &task->error))
        return false;
    browse_read_policy(&task_installation(task, queue->broker->index)->xml, queue->name, stats);
    return true;
}

void mbeans_plan_queue(Task *task, const JmxQueue *queue)
{
    plan_note(task, TONE_PLAIN, "queue", "%s on %s: %s, %s", queue->name, queue->broker->name,
              task_messages(task, queue->row->depth),
              format_plural(task->arena, queue->row->consumers, "consumer"));
}

void mbeans_report_queue(Task *task, const char *queue, Number before, Number count,
                         const char *verb)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    const Destination *row = inventory ? inventory_find_queue(inventory, queue) : NULL;
    Number after = row ? row->depth : UNKNOWN;
    report_note(task, TONE_PLAIN, "queue", "%s: %s before, %s %s, %s now", queue,
                task_messages(task, before), task_count(task, count), verb,
                task_count(task, after));
    json_put_text(&task->json, "name", queue);
    json_put_number(&task->json, "before", before);
    json_put_number(&task->json, "after", after);
    json_put_number(&task->json, verb, count);
}

/* The pair, as a task sees it. */
#include "actions/engine/task.h"
#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"

size_t active_broker(const PairState *state)
{
    const Broker *brokers = state->snapshot->brokers;
    if ((brokers[0].role == ROLE_ACTIVE) == (brokers[1].role == ROLE_ACTIVE))
        return NO_BROKER;
    return brokers[1].role == ROLE_ACTIVE;
}

static bool takes_clients(const Broker *broker)
{
    return broker->role == ROLE_HUNG && broker->has_store_open && broker->stats &&
           broker->stats->active_since;
}

size_t broker_with_clients(const PairState *state)
{
    const Broker *brokers = state->snapshot->brokers;
    if (brokers[0].role == ROLE_ACTIVE || brokers[1].role == ROLE_ACTIVE)
        return active_broker(state);
    return takes_clients(&brokers[0]) == takes_clients(&brokers[1]) ? NO_BROKER
                                                                    : takes_clients(&brokers[1]);
}

size_t task_broker_named(Task *task, const char *name)
{
    const BrokerConfig *brokers = task->pair->brokers;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (str_equal(brokers[i].name, name))
            return i;
    error_set(&task->error, ERROR_FAILED, "%s has no broker \"%.80s\"; name %s or %s",
              task->pair->name, name, brokers[0].name, brokers[1].name);
    return NO_BROKER;
}

const char *task_broker_name(const Task *task, size_t broker)
{
    return task->pair->brokers[broker].name;
}

const Broker *task_broker(const Task *task, size_t broker)
{
    return &task->now.snapshot->brokers[broker];
}

const HoldMarker *task_hold(const Task *task, size_t broker)
{
    return markers_find_hold(&task->now.snapshot->markers, task_broker_name(task, broker));
}

const ProcessTable *task_host(const Task *task, size_t broker)
{
    const Observations *observed = &task->now.observed[broker];
    const ProcessTable *table = observed->table;
    bool good =
        table && !table->reading.error.kind &&
        task->now.snapshot->at - table->reading.asked <= observed_limit(observed, EVIDENCE_MAX_AGE);
    return good ? table : NULL;
}

bool task_require_host(Task *task, size_t broker)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    const ProcessTable *table = task->now.observed[broker].table;
    if (task_host(task, broker))
        return true;
    if (!config->ssh)
        return TASK_FAIL(task, "this needs SSH to the host of %s; set `ssh`", config->name);
    return FAIL(&task->error, ERROR_UNREACHABLE, "the host of %s cannot be seen: %s", config->name,
                table && table->reading.error.kind ? table->reading.error.text
                                                   : "it does not answer");
}

const char *task_store_path(Task *task, size_t broker)
{
    return arena_strdup(task->arena, observed_store(&task->now.observed[broker]));
}

const Installation *task_installation(const Task *task, size_t broker)
{
    static const Installation UNREAD;
    const ProcessTable *table = task_host(task, broker);
    return table && table->installation ? table->installation : &UNREAD;
}

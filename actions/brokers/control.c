/* The guards of the procedures. */
#include "actions/brokers/control.h"
#include "actions/brokers/service.h"
#include "probes/base/str.h"

static bool sees_a_host(Task *task)
{
    return task_host(task, 1) || task_require_host(task, 0);
}

static bool can_control(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        ServiceCommand order;
        if (task_host(task, i) && !(service_find_command(task, i, VERB_STOP, &order) &&
                                    service_find_command(task, i, VERB_START, &order)))
            return false;
    }
    return true;
}

bool control_is_fenced(const Task *task, size_t broker)
{
    return str_equal(request_value(task->request, "--fenced"), task_broker_name(task, broker)) &&
           !task_host(task, broker);
}

static bool is_seen_or_fenced(Task *task, size_t index)
{
    const Broker *broker = task_broker(task, index);
    if (control_is_fenced(task, index))
        return !broker->stats ||
               TASK_FAIL(task, "%s is not fenced: its Jolokia answers", broker->name);
    return task_require_host(task, index) ||
           TASK_FAIL(task,
                     "%s may be using the store. If its host is off, or cut from the store, say "
                     "--fenced %s (%s)",
                     broker->name, broker->name, task->error.text);
}

static bool are_seen_or_fenced(Task *task)
{
    const char *fenced = request_value(task->request, "--fenced");
    return (!fenced || task_broker_named(task, fenced) != NO_BROKER) &&
           is_seen_or_fenced(task, 0) && is_seen_or_fenced(task, 1);
}

/* One that is failing to start has a new pid at every look, and serves nobody. */
static bool is_unchanged(const Broker *before, const Broker *now)
{
    bool loops = before->diagnosis && before->diagnosis->attempts > 0 &&
                 (before->diagnosis->crash_loop || before->role != ROLE_ACTIVE);
    return loops || (before->has_store_open == now->has_store_open &&
                     (!now->has_store_open || before->pid == now->pid));
}

static bool are_unchanged(Task *task)
{
    const Snapshot *before = task->planned.snapshot, *now = task->now.snapshot;
    return (is_unchanged(&before->brokers[0], &now->brokers[0]) &&
            is_unchanged(&before->brokers[1], &now->brokers[1])) ||
           TASK_FAIL(task, "the pair has changed since the plan was made: %s. Run it again",
                     now->reason);
}

static bool start_keeps_messages(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (task_installation(task, i)->xml.deletes_all == YES)
            return TASK_FAIL(task,
                             "starting %s would empty the store; take "
                             "deleteAllMessagesOnStartup out of its activemq.xml",
                             task_broker_name(task, i));
    return true;
}

const Guard GUARD_SSH = {"ssh", GUARD_ABILITY, sees_a_host, false};
const Guard GUARD_CONTROL = {"control", GUARD_ABILITY, can_control, false};
const Guard GUARD_FENCED = {"fenced", GUARD_STATE, are_seen_or_fenced, false};
const Guard GUARD_DELETES_ALL = {"deletes-all", GUARD_STATE, start_keeps_messages, false};
const Guard GUARD_SAME_PROCESSES = {"same-processes", GUARD_PLAN, are_unchanged, false};

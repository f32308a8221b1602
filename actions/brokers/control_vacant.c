/* The checks that brokers are down, and stay so. */
#include <inttypes.h>

#include "actions/brokers/control.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { SETTLE_PATIENCE = 10 * SECOND };

static bool is_down(const Task *task, size_t index)
{
    const Broker *broker = task_broker(task, index);
    return broker->role == ROLE_DOWN && !broker->has_store_open && !broker->owns_lock;
}

static bool is_back(Task *task, void *broker)
{
    const ProcessTable *table = task_host(task, *(size_t *)broker);
    return table && table->own && !table->own->exiting;
}

static bool is_decided(Task *task, void *broker)
{
    return is_down(task, *(size_t *)broker) || is_back(task, broker);
}

bool check_stays_down(Task *task, size_t index, Millis watch)
{
    step_status(task, "Watching that it stays down");
    if (!task_wait_at_most(task, is_back, &index, watch) ||
        !task_wait_at_most(task, is_decided, &index, task_host_limit(task, index, SETTLE_PATIENCE)))
        return false;
    const Broker *broker = task_broker(task, index);
    if (is_back(task, &index))
        return TASK_FAIL(task,
                         "%s stopped, and something restarted it as pid %" PRId64
                         ". Set `hold` and `release` to commands that keep its supervisor from "
                         "that; `stop --hold` and the procedures use them",
                         broker->name, task_host(task, index)->own->pid);
    if (!is_down(task, index))
        return FAIL(&task->error, task_host(task, index) ? ERROR_FAILED : ERROR_UNCERTAIN,
                    "%s was stopped, but is not seen to be down and off the lock: %s", broker->name,
                    broker->why);
    step_note(task, TONE_GOOD, "It holds no lock, and has stayed down for %s",
              format_duration(task->arena, (double)watch));
    return true;
}

/* One that was started from another folder waits for the lock, and would take it. */
static const Process *stray_on(const Task *task, size_t broker)
{
    const ProcessTable *table = task_host(task, broker);
    FOR_EACH (const Process, process, table->processes)
        if (process_is_broker(process) && table->store &&
            str_equal(process_store(process), table->store))
            return process;
    return NULL;
}

static bool is_vacant(Task *task, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Broker *broker = task_broker(task, i);
        if (control_is_fenced(task, i) && !broker->stats)
            continue;
        if (!is_down(task, i) || !task_host(task, i))
            return TASK_FAIL(task, "the store may be in use: %s", broker->why);
        if (stray_on(task, i))
            return TASK_FAIL(task,
                             "the store may be in use: pid %" PRId64 " on the host of %s is a "
                             "broker on it; stop that",
                             stray_on(task, i)->pid, broker->name);
    }
    return true;
}

bool check_store_unused(Task *task)
{
    return task_wait_at_most(task, is_vacant, NULL, EVIDENCE_MAX_AGE) && is_vacant(task, NULL);
}

static bool check_vacant(Task *task, void *unused)
{
    (void)unused;
    return check_store_unused(task);
}

void plan_store_unused_check(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (control_is_fenced(task, i))
            plan_note(task, TONE_CRITICAL, "fenced",
                      "%s is not seen. That it cannot reach the store is your word, not a finding",
                      task_broker_name(task, i));
    plan_step(task, (Step){"vacant", "Make sure that nobody holds the lock",
                           "A broker that opened the store now would find it half changed.",
                           "on each host: read /proc/locks and each broker's /proc/PID/fd",
                           "No broker runs, and no process holds the lock.", .run = check_vacant});
}

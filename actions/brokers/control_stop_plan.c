/* What a plan says of a stop: its commands, and any SIGKILL that they send by themselves. */
#include <inttypes.h>

#include "actions/brokers/control_stop.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { STOP_PATIENCE = 45 * SECOND, LONGEST_PATIENCE = 10 * MINUTE };

static bool applies(const StopLimit *limit, ServiceMeans by)
{
    return known(limit->limit) && limit->limit != INT64_MAX && by != BY_SIGNAL &&
           (by == BY_UNIT || by == BY_CONFIG || !str_equal(limit->setting, "TimeoutStopSec"));
}

static void weigh_limits(Task *task, Stopping *stopping)
{
    const Installation *installation = task_installation(task, stopping->broker);
    ServiceMeans by = stopping->order.by;
    bool told = by == BY_SIGNAL;
    FOR_EACH (const StopLimit, limit, installation->stop_limits) {
        if (!applies(limit, by))
            continue;
        told = told || by != BY_CONFIG;
        plan_say(task, TONE_WARNING, "SIGKILL",
                 "Stopping %s %s SIGKILL by itself after %s (%s in %s)", stopping->name,
                 by == BY_CONFIG ? "may send" : "sends",
                 format_duration(task->arena, (double)limit->limit), limit->setting, limit->place);
        if (limit->limit + TIDY_PATIENCE > stopping->patience && limit->limit < LONGEST_PATIENCE)
            stopping->patience = limit->limit + TIDY_PATIENCE;
    }
    if (!told)
        plan_say(task, TONE_WARNING, "SIGKILL",
                 "Whether the command that stops %s sends SIGKILL by itself cannot be seen. "
                 "Debian's init script does after 2 s, and the stock bin/activemq after 30 s",
                 stopping->name);
}

static const char *commands_of(Task *task, const Stopping *stopping)
{
    Strings lines = {0};
    if (stopping->order.command)
        *ARRAY_PUSH(task->arena, lines) =
            service_show(task, &stopping->order, stopping->order.command);
    FOR_EACH (const Victim, victim, stopping->victims)
        if (victim->frozen || !stopping->order.command || victim != stopping->victims.items)
            *ARRAY_PUSH(task->arena, lines) = service_show(
                task, &stopping->order,
                arena_printf(task->arena,
                             "kill -s %s %" PRId64 "  # if it is still the same process",
                             victim->frozen ? "KILL" : "TERM", victim->pid));
    return lines.count ? str_join(task->arena, lines, "\n") : NULL;
}

static bool plan_stop(Task *task, Stopping *stopping)
{
    const Broker *broker = task_broker(task, stopping->broker);
    const char *name = stopping->name = task_name_of(task, stopping->broker);
    stopping->patience = STOP_PATIENCE;
    stopping_find_victims(task, stopping);
    if (!stopping->victims.count && !stopping->only_pid && broker->role != ROLE_DOWN)
        return TASK_FAIL(task, "cannot stop %s, since its process is not seen: %s", name,
                         broker->why);
    if (!stopping_confirm_frozen(task, stopping))
        return false;
    if (stopping->victims.count)
        weigh_limits(task, stopping);
    const char *pid = stopping->only_pid ? argument_of(task->arena, stopping->only_pid) : NULL;
    plan_step(task,
              (Step){pid ? arena_printf(task->arena, "stop:%s:%s", name, pid)
                         : arena_printf(task->arena, "stop:%s", name),
                     pid ? arena_printf(task->arena, "Stop pid %s on %s", pid, name)
                         : arena_printf(task->arena, "Stop %s", name),
                     "A clean stop writes the index, so the next start need not recover.",
                     commands_of(task, stopping),
                     stopping->watch ? "Its process is gone, it holds no lock, and it stays down."
                                     : "Its process is gone, and with it its lock.",
                     stopping_run, stopping});
    return true;
}

bool control_plan_stop_watched(Task *task, size_t broker, Millis watch)
{
    if (control_is_fenced(task, broker))
        return true;
    Stopping *stopping = ARENA_NEW(task->arena, Stopping);
    *stopping = (Stopping){broker, .watch = watch};
    return service_order(task, broker, VERB_STOP, &stopping->order) && plan_stop(task, stopping);
}

bool control_plan_stop(Task *task, size_t broker)
{
    return control_plan_stop_watched(task, broker, CONTROL_WATCH);
}

bool control_plan_stop_process(Task *task, size_t broker, Number pid)
{
    Stopping *stopping = ARENA_NEW(task->arena, Stopping);
    *stopping = (Stopping){broker, .only_pid = pid};
    return service_signal_order(task, broker, &stopping->order) && plan_stop(task, stopping);
}

/* What a plan says of a stop: its commands, and any SIGKILL that they send by themselves. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "actions/brokers/step_stop.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { STOP_PATIENCE = 45 * SECOND, UNLIMITED_PATIENCE = 10 * MINUTE };

/* Whether the order goes through what started the broker, whose limits its installation has. */
static bool uses_launcher(const Stopping *stopping, const Launcher *launcher)
{
    const char *command = stopping->order.command, *name = launcher->name;
    switch (stopping->order.by) {
    case BY_SIGNAL:
        return launcher->kind == LAUNCHER_WRAPPER ||
               (launcher->kind == LAUNCHER_SCRIPT && !stopping->only_pid);
    case BY_CONFIG:
        return name && (launcher->kind == LAUNCHER_UNIT ? strstr(command, "systemctl stop ") != NULL
                                                        : strstr(command, name) != NULL);
    default:
        return true;
    }
}

/* systemd knows the host's default too, and what has changed since the broker started. */
static StopLimit current_limit(const Task *task, size_t broker, StopLimit limit)
{
    const SystemdUnit *unit = task_host(task, broker)->unit;
    if (str_equal(limit.setting, "TimeoutStopSec") && unit && known(unit->stop_timeout) &&
        str_equal(unit->load_state, "loaded"))
        limit.limit = unit->stop_timeout;
    return limit;
}

static bool has_jmx_off(const Installation *installation)
{
    FOR_EACH (const XmlSetting, setting, installation->xml.settings)
        if (str_ends(setting->name, "useJmx") && str_equal(setting->value, "false"))
            return true;
    return false;
}

static void say_limit(Task *task, const Stopping *stopping, StopLimit limit, bool needs_jmx)
{
    const char *name = stopping->name;
    if (needs_jmx && has_jmx_off(task_installation(task, stopping->broker)))
        plan_note(
            task, TONE_CRITICAL, "SIGKILL",
            "Stopping %s sends SIGKILL at once: bin/activemq stop needs JMX, and activemq.xml "
            "has useJmx=\"false\"",
            name);
    else if (limit.limit == 0)
        plan_note(task, TONE_CRITICAL, "SIGKILL",
                  "Stopping %s sends SIGKILL at once: %s gives no %s", name, limit.place,
                  limit.setting);
    else if (limit.limit != INT64_MAX)
        plan_note(task, TONE_WARNING, "SIGKILL",
                  "Stopping %s sends SIGKILL by itself after %s (%s in %s)%s", name,
                  format_duration(task->arena, (double)limit.limit), limit.setting, limit.place,
                  needs_jmx ? ", or at once if bin/activemq cannot reach it by JMX" : "");
}

/* Of several limits, the shortest is the one that applies. */
static void weigh_limits(Task *task, Stopping *stopping)
{
    const Installation *installation = task_installation(task, stopping->broker);
    bool by_signal = stopping->order.by == BY_SIGNAL, needs_jmx = false;
    bool is_seen = uses_launcher(stopping, &installation->launcher);
    StopLimit shortest = {.limit = INT64_MAX};
    for (size_t i = 0; is_seen && i < installation->stop_limits.count; i++) {
        StopLimit limit = current_limit(task, stopping->broker, installation->stop_limits.items[i]);
        is_seen = known(limit.limit);
        needs_jmx |= !by_signal && str_equal(limit.setting, "ACTIVEMQ_KILL_MAXSECONDS");
        if (limit.limit <= shortest.limit)
            shortest = limit;
    }
    if (by_signal && (!is_seen || shortest.limit == 0))
        return;
    if (!is_seen) {
        plan_note(task, TONE_WARNING, "SIGKILL",
                  "Whether the command that stops %s sends SIGKILL by itself cannot be seen",
                  stopping->name);
        return;
    }
    say_limit(task, stopping, shortest, needs_jmx);
    if (shortest.limit == INT64_MAX) {
        stopping->patience = shortest.setting ? UNLIMITED_PATIENCE : STOP_PATIENCE;
    } else if (by_signal && installation->launcher.kind == LAUNCHER_SCRIPT) {
        stopping->kills_in_time = true;
        stopping->patience = shortest.limit;
    } else {
        /* systemd gives the limit to ExecStop, and then once more to SIGTERM. */
        Millis stages = str_equal(shortest.setting, "TimeoutStopSec") ? 2 : 1;
        stopping->patience = MAX(STOP_PATIENCE, stages * shortest.limit + TIDY_PATIENCE);
    }
}

static const char *commands_of(Task *task, const Stopping *stopping)
{
    Strings lines = {0};
    if (stopping->order.command)
        *ARRAY_PUSH(task->arena, lines) =
            service_show(task, &stopping->order, stopping->order.command);
    FOR_EACH (const Victim, victim, stopping->victims)
        if (stopping_kills_at_once(stopping, victim) || !stopping->order.command ||
            victim != stopping->victims.items)
            *ARRAY_PUSH(task->arena, lines) = service_show(
                task, &stopping->order,
                arena_printf(
                    task->arena, "kill -s %s %" PRId64 "  # if it is still the same process",
                    stopping_kills_at_once(stopping, victim) ? "KILL" : "TERM", victim->pid));
    return lines.count ? str_join(task->arena, lines, "\n") : NULL;
}

static bool plan_stop(Task *task, Stopping *stopping)
{
    const Broker *broker = task_broker(task, stopping->broker);
    const char *name = stopping->name = task_broker_name(task, stopping->broker);
    stopping->patience = STOP_PATIENCE;
    stopping_find_victims(task, stopping);
    if (!stopping->victims.count && !stopping->only_pid && broker->role != ROLE_DOWN)
        return TASK_FAIL(task, "cannot stop %s, since its process is not seen: %s", name,
                         broker->why);
    if (!stopping_confirm_kill_at_once(task, stopping))
        return false;
    if (stopping->victims.count && !stopping_kills_at_once(stopping, stopping->victims.items))
        weigh_limits(task, stopping);
    const char *pid = stopping->only_pid ? number_argument(task->arena, stopping->only_pid) : NULL;
    plan_step(task,
              (Step){pid ? arena_printf(task->arena, "stop:%s:%s", name, pid)
                         : arena_printf(task->arena, "stop:%s", name),
                     pid ? arena_printf(task->arena, "Stop pid %s on %s", pid, name)
                         : arena_printf(task->arena, "Stop %s", name),
                     stopping->store_hangs
                         ? "A clean stop would hang, and could write to the store long after."
                         : "A clean stop writes the index, so the next start need not recover.",
                     commands_of(task, stopping),
                     stopping->watch ? "Its process is gone, it holds no lock, and it stays down."
                                     : "Its process is gone, and with it its lock.",
                     stopping_run, stopping});
    return true;
}

static bool plan_whole_stop(Task *task, Stopping wanted)
{
    if (control_is_fenced(task, wanted.broker))
        return true;
    Stopping *stopping = ARENA_NEW(task->arena, Stopping);
    *stopping = wanted;
    return service_find_command(task, wanted.broker, VERB_STOP, &stopping->order) &&
           plan_stop(task, stopping);
}

bool plan_broker_stop_watched(Task *task, size_t broker, Millis watch)
{
    return plan_whole_stop(task, (Stopping){broker, .watch = watch});
}

bool plan_broker_kill(Task *task, size_t broker)
{
    return plan_whole_stop(task, (Stopping){broker, .store_hangs = true});
}

bool plan_broker_stop(Task *task, size_t broker)
{
    return plan_broker_stop_watched(task, broker, STAYS_DOWN_WATCH);
}

bool plan_process_stop(Task *task, size_t broker, Number pid)
{
    Stopping *stopping = ARENA_NEW(task->arena, Stopping);
    *stopping = (Stopping){broker, .only_pid = pid};
    return service_find_signal(task, broker, &stopping->order) && plan_stop(task, stopping);
}

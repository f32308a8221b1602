#include "actions/brokers/step_stop.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "actions/brokers/service.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

enum {
    STOP_TIMEOUT = 45 * SECOND,
    UNLIMITED_STOP_TIMEOUT = 10 * MINUTE, /* if the launcher is set to wait for ever */
    COMMAND_EXIT_TIMEOUT = 10 * SECOND,   /* for the command to end, once the process has */
    HUNG_TIMEOUT = 10 * SECOND, /* with --kill, for a broker that already does not answer */
    KILL_TIMEOUT = 20 * SECOND,
};

typedef struct {
    Number pid, start_ticks;
    const char *boot;
    WallTime started_at; /* by the host's clock */
    bool frozen;         /* stopped by a signal, such as SIGSTOP */
} TargetProcess;

typedef struct {
    size_t broker;
    const char *name;
    Number only_pid; /* 0 for every process of the broker */
    ServiceCommand service;
    Millis timeout, watch;
    bool store_hangs; /* A clean stop would hang too, or write to the store much later. */
    /* Send SIGKILL after `timeout` without asking, as the broker's script would. */
    bool kills_on_timeout;
    bool may_kill;

    ARRAY(TargetProcess) targets; /* The stop command applies to the first. */
    RemoteExec *exec;
    Millis began;
    bool was_active, sent_term, sent_kill;
} BrokerStop;

/* Running the step */

/* A JVM whose main thread is exiting is still alive while it has other threads. */
static bool is_alive(const Process *process)
{
    return !process->exiting || process->threads > 1;
}

static bool is_target(const BrokerStop *stopping, const Process *process)
{
    return is_alive(process) &&
           (stopping->only_pid ? process->pid == stopping->only_pid && process_is_broker(process)
                               : process->own);
}

/* The host must be reachable or gone, as of the latest refresh. */
static void find_targets(Task *task, BrokerStop *stopping)
{
    const ProcessTable *table = task_host(task, stopping->broker);
    stopping->targets.count = 0;
    if (!table)
        return;
    FOR_EACH (const Process, process, table->processes) {
        if (!is_target(stopping, process))
            continue;
        TargetProcess target = {process->pid, process->start_ticks,
                                arena_strdup(task->arena, table->boot_id), process->id->started_at,
                                process->stopped};
        TargetProcess *slot = ARRAY_PUSH(task->arena, stopping->targets);
        /* The stop command belongs to this process's launcher, so this process goes first. */
        if (process == table->own) {
            *slot = stopping->targets.items[0];
            slot = stopping->targets.items;
        }
        *slot = target;
    }
}

/* A process on an unreachable host counts as running. */
static bool is_running(const Task *task, const BrokerStop *stopping, const TargetProcess *target)
{
    const ProcessTable *table = task_host(task, stopping->broker);
    if (!table)
        return !task_host_is_gone(task, stopping->broker);
    FOR_EACH (const Process, process, table->processes)
        if (process->pid == target->pid && process->start_ticks == target->start_ticks)
            return is_alive(process) && str_equal(table->boot_id, target->boot);
    return false;
}

static bool all_are_gone(const Task *task, const BrokerStop *stopping)
{
    FOR_EACH (const TargetProcess, target, stopping->targets)
        if (is_running(task, stopping, target))
            return false;
    return true;
}

static bool send_signal(Task *task, const BrokerStop *stopping, const TargetProcess *target,
                        const char *signal)
{
    ServiceCommand service;
    Strings arguments =
        ARGUMENTS("signal", signal, target->boot, number_argument(task->arena, target->pid),
                  number_argument(task->arena, target->start_ticks));
    return service_find_signal(task, stopping->broker, &service) &&
           script_run(task,
                      (ScriptCall){stopping->broker, &SERVICE_SCRIPT, arguments, .as = service.as});
}

static bool confirm_kill(Task *task, BrokerStop *stopping, const char *reason)
{
    const char *risk = arena_printf(
        task->arena,
        "%s %s. SIGKILL ends it uncleanly, and messages that are only in its memory are lost",
        stopping->name, reason);
    const char *does = arena_printf(task->arena, "end %s with SIGKILL", stopping->name);
    stopping->may_kill = stopping->may_kill || task_confirm(task, "--kill", "kill", does, risk);
    return stopping->may_kill;
}

/* A frozen process is never woken for a clean stop: it could write to a store that another broker
 * has taken over. */
static bool needs_kill(const BrokerStop *stopping, const TargetProcess *target)
{
    return target->frozen || stopping->store_hangs;
}

static bool confirm_needed_kills(Task *task, BrokerStop *stopping)
{
    FOR_EACH (const TargetProcess, target, stopping->targets)
        if (needs_kill(stopping, target) &&
            !confirm_kill(task, stopping,
                          target->frozen
                              ? "is stopped by a signal, and so cannot shut down"
                              : "gets no answer from its store, and so cannot shut down"))
            return false;
    return true;
}

static bool kill_target(Task *task, BrokerStop *stopping, const TargetProcess *target)
{
    step_note(task, TONE_WARNING, "Sending SIGKILL to pid %" PRId64, target->pid);
    stopping->sent_kill = true;
    return send_signal(task, stopping, target, "KILL");
}

static const char *pid_file(Task *task, size_t broker)
{
    const Installation *installation = task_installation(task, broker);
    FOR_EACH (const char *, property, installation->properties)
        if (str_starts(*property, "activemq.data="))
            return path_resolve(task->arena, str_after(*property, "activemq.data="),
                                "activemq.pid");
    return NULL;
}

/* A service is told to stop even if it has no process, because it may be between two restarts. */
static bool start_command(Task *task, BrokerStop *stopping)
{
    const ServiceCommand *service = &stopping->service;
    const TargetProcess *first = stopping->targets.count ? stopping->targets.items : NULL;
    bool is_killed = first && needs_kill(stopping, first);
    if (service->by == BY_SIGNAL || (service->by == BY_SCRIPT && (!first || is_killed)))
        return true;
    ScriptCall call = service_call(task, service);
    /* On this machine, a pid of the container would name another process. */
    if ((is_killed && service->as != AS_OUTSIDE) ||
        (first && (service->by == BY_SCRIPT || service->by == BY_WRAPPER))) {
        call.arguments.items[0] = is_killed ? "run-after-kill" : "stop-by-script";
        *ARRAY_PUSH(task->arena, call.arguments) = first->boot;
        *ARRAY_PUSH(task->arena, call.arguments) = number_argument(task->arena, first->pid);
        *ARRAY_PUSH(task->arena, call.arguments) = number_argument(task->arena, first->start_ticks);
    }
    stopping->exec = script_start(task, call);
    return stopping->exec;
}

/* A stop command knows of only one process. Any other process, which was started by hand, gets its
 * signal first. Otherwise it would take over the lock. */
static bool ask_to_stop(Task *task, BrokerStop *stopping)
{
    for (size_t i = stopping->targets.count; i-- > 0;) {
        const TargetProcess *target = &stopping->targets.items[i];
        bool by_command = i == 0 && stopping->service.by != BY_SIGNAL;
        if (by_command && !start_command(task, stopping))
            return false;
        if (needs_kill(stopping, target)
                ? !kill_target(task, stopping, target)
                : !by_command && !send_signal(task, stopping, target, "TERM"))
            return false;
    }
    return stopping->targets.count || start_command(task, stopping);
}

static bool command_has_failed(const BrokerStop *stopping)
{
    return stopping->exec && remote_exec_await(stopping->exec, deadline_in(0, NULL)) &&
           remote_exec_status(stopping->exec) > 0;
}

static bool have_exited(Task *task, void *argument)
{
    const BrokerStop *stopping = argument;
    step_status(task, "Waiting for the broker to exit: %s",
                task_broker(task, stopping->broker)->why);
    return all_are_gone(task, stopping);
}

static bool fail_as_unknown(Task *task, const BrokerStop *stopping)
{
    const BrokerConfig *config = &task->pair->brokers[stopping->broker];
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "%s was told to stop, but it is unknown whether it did: %s. %s", stopping->name,
                task->error.text,
                config->link == LINK_COMMAND && !config->down_test
                    ? "Set `down_test`, so that amqtop can tell"
                    : "Run the command again");
}

static bool await_kill(Task *task, BrokerStop *stopping)
{
    if (task_wait_until(task, have_exited, stopping, KILL_TIMEOUT))
        return true;
    if (task->error.kind != ERROR_TIMEOUT)
        return false;
    if (!task_require_host(task, stopping->broker))
        return fail_as_unknown(task, stopping);
    if (!stopping->store_hangs)
        return TASK_FAIL(task,
                         "%s still exists after SIGKILL, which usually means that it waits for a "
                         "hung mount. Fix the mount, or fence the host",
                         stopping->name);
    task->error = (Error){0};
    step_note(task, TONE_WARNING,
              "The process runs no more code, but waits in the kernel until its mount responds");
    return true;
}

static bool escalate_to_kill(Task *task, BrokerStop *stopping, const char *reason)
{
    if (!task_require_host(task, stopping->broker))
        return fail_as_unknown(task, stopping);
    if (!stopping->kills_on_timeout && !confirm_kill(task, stopping, reason))
        return false;
    FOR_EACH (const TargetProcess, target, stopping->targets)
        if (!kill_target(task, stopping, target))
            return false;
    return await_kill(task, stopping);
}

/* A service that has lost its pid file, and kills only its main process, succeeds without stopping
 * the broker. */
static bool has_service_ended(const BrokerStop *stopping)
{
    return (stopping->service.by == BY_UNIT || stopping->service.by == BY_INIT_SCRIPT) &&
           !stopping->sent_term && stopping->exec &&
           remote_exec_await(stopping->exec, deadline_in(0, NULL)) &&
           remote_exec_status(stopping->exec) == 0;
}

static bool stop_is_decided(Task *task, void *argument)
{
    const BrokerStop *stopping = argument;
    const ProcessTable *table = task->now.observed[stopping->broker].table;
    /* A container may take no more shells long before it has stopped. */
    bool unreachable = table && table->reading.error.kind &&
                       !task->pair->brokers[stopping->broker].down_test &&
                       clock_now() - stopping->began > 3 * (Millis)EVIDENCE_MAX_AGE;
    return have_exited(task, argument) || command_has_failed(stopping) ||
           has_service_ended(stopping) || unreachable;
}

static bool signal_remaining_process(Task *task, BrokerStop *stopping)
{
    stopping->sent_term = true;
    if (!task_refresh(task, REFRESH_ROLES))
        return false;
    if (all_are_gone(task, stopping) || !task_host(task, stopping->broker))
        return true;
    step_note(task, TONE_WARNING,
              "The service left the broker running, so the broker gets SIGTERM");
    return send_signal(task, stopping, stopping->targets.items, "TERM");
}

static bool await_exit(Task *task, BrokerStop *stopping)
{
    if (stopping->store_hangs)
        return await_kill(task, stopping);
    bool is_hung = task_broker(task, stopping->broker)->role == ROLE_HUNG &&
                   request_has(task->request, "--kill");
    Millis timeout = is_hung ? HUNG_TIMEOUT : stopping->timeout;
    for (;;) {
        if (!task_wait_until(task, stop_is_decided, stopping, timeout) &&
            task->error.kind != ERROR_TIMEOUT)
            return FAIL(&task->error, ERROR_UNCERTAIN, "cancelled while %s was stopping",
                        stopping->name);
        task->error = (Error){0};
        if (all_are_gone(task, stopping))
            return true;
        if (!has_service_ended(stopping))
            break;
        if (!signal_remaining_process(task, stopping))
            return false;
    }
    if (!command_has_failed(stopping))
        return escalate_to_kill(task, stopping,
                                arena_printf(task->arena, "has not stopped in %s",
                                             format_duration(task->arena, (double)timeout)));
    Error error;
    remote_exec_finish(stopping->exec, deadline_in(0, NULL), &error);
    return escalate_to_kill(task, stopping,
                            arena_printf(task->arena, "is still running, because `%s` failed (%s)",
                                         redact(task->arena, stopping->service.command),
                                         error.text));
}

/* This also removes the pid file, if no script has. If the script fails, that file stays and the
 * answer is false. */
static bool host_shows_kill(Task *task, const BrokerStop *stopping)
{
    const TargetProcess *target = stopping->targets.items;
    const ServiceCommand *service = &stopping->service;
    const Launcher *launcher = &task_installation(task, stopping->broker)->launcher;
    bool by_signal = service->by == BY_SIGNAL;
    Strings arguments =
        ARGUMENTS("after-exit", number_argument(task->arena, target->pid),
                  number_argument(task->arena, MAX(target->started_at, 0) / SECOND - 1),
                  launcher->kind == LAUNCHER_UNIT && !by_signal ? launcher->name : NULL,
                  by_signal ? pid_file(task, stopping->broker) : NULL);
    RunAs as = service->as == AS_OUTSIDE ? AS_LOGIN : service->as;
    const char *output = script_run(task, (ScriptCall){stopping->broker, &SERVICE_SCRIPT, arguments,
                                                       as, .limit = COMMAND_EXIT_TIMEOUT});
    task->error = (Error){0};
    return output && strstr(output, "killed");
}

/* Only a broker that has opened its store logs its shutdown. The log is polled again, because the
 * latest poll may have missed its last lines. */
static Tristate log_shows_clean_stop(Task *task, const BrokerStop *stopping)
{
    if (!stopping->was_active || !task_refresh(task, REFRESH_ROLES))
        return TRI_UNKNOWN;
    const Diagnosis *diagnosis = task_broker(task, stopping->broker)->diagnosis;
    const char *cause = diagnosis ? diagnosis->cause : NULL;
    return str_equal(cause, "stopped-cleanly") ? YES
           : str_equal(cause, "killed")        ? NO
                                               : TRI_UNKNOWN;
}

static void report_kill(Task *task, const BrokerStop *stopping)
{
    const char *loss = stopping->was_active ? "Messages that it had not yet written are lost, and "
                                              "the next broker to open the store runs a recovery"
                                            : "It was not active";
    bool shown_by_host = !stopping->store_hangs && host_shows_kill(task, stopping);
    Tristate killed = TRI_UNKNOWN;
    if (stopping->sent_kill || shown_by_host) {
        killed = YES;
        report_note(task, TONE_WARNING, "killed", "%s did not shut down: %s sent SIGKILL. %s",
                    stopping->name, stopping->sent_kill ? "amqtop" : "its service or stop command",
                    loss);
    } else if (stopping->service.by == BY_SIGNAL) {
        killed = NO;
    } else {
        Tristate clean = log_shows_clean_stop(task, stopping);
        killed = clean == YES ? NO : TRI_UNKNOWN;
        if (clean == NO)
            report_note(task, TONE_WARNING, "killed",
                        "The log of %s does not show a completed shutdown, so its stop command "
                        "probably sent SIGKILL. %s",
                        stopping->name, loss);
    }
    control_set_killed(task, stopping->broker, killed);
}

static void note_how_it_ended(Task *task, BrokerStop *stopping)
{
    Millis took = clock_now() - stopping->began;
    bool are_gone = all_are_gone(task, stopping);
    if (stopping->exec && are_gone &&
        remote_exec_await(stopping->exec, task_timeout(task, COMMAND_EXIT_TIMEOUT)) &&
        strstr(buf_text(remote_exec_output(stopping->exec)), "signalled"))
        step_note(task, TONE_WARNING,
                  "The stop script left the broker running, so the broker got SIGTERM");
    if (!stopping->targets.count) {
        step_note(task, TONE_PLAIN, "The broker was not running");
        return;
    }
    report_kill(task, stopping);
    bool killed = control_was_killed(task, stopping->broker) == YES;
    /* A second process is not the broker, which may go on running. */
    if (!stopping->only_pid)
        watch_note_action(task->watch, stopping->broker,
                          arena_printf(task->arena, "was %s by amqtop %s, run by %s",
                                       killed ? "killed" : "stopped", task->request->action->name,
                                       task_operator(task)));
    FOR_EACH (const TargetProcess, target, stopping->targets)
        if (are_gone)
            step_note(task, killed ? TONE_WARNING : TONE_GOOD, "Pid %" PRId64 " %s within %s",
                      target->pid, killed ? "was killed" : "exited",
                      format_duration(task->arena, (double)(took + SECOND - 1)));
}

static bool end_processes(Task *task, BrokerStop *stopping)
{
    stopping->began = clock_now();
    stopping->was_active = task_broker(task, stopping->broker)->has_store_open;
    if (stopping->targets.count)
        control_set_stopped(task, stopping->broker);
    bool ended = ask_to_stop(task, stopping) && await_exit(task, stopping);
    if (ended)
        note_how_it_ended(task, stopping);
    remote_exec_free(stopping->exec);
    stopping->exec = NULL;
    return ended;
}

static bool run_stop(Task *task, void *argument)
{
    BrokerStop *stopping = argument;
    if (!task_refresh(task, REFRESH_ROLES) ||
        !(task_host_is_gone(task, stopping->broker) || task_require_host(task, stopping->broker)))
        return false;
    find_targets(task, stopping);
    if (!confirm_needed_kills(task, stopping))
        return false;
    if (stopping->service.by != BY_SIGNAL && stopping->targets.count &&
        !needs_kill(stopping, stopping->targets.items))
        service_await_unit_start(task, stopping->broker);
    if (task_is_cancelled(task))
        return false;
    /* If the command cannot be updated, the planned one still stops the broker. */
    if (!stopping->only_pid && !service_update_command(task, VERB_STOP, &stopping->service))
        task->error = (Error){0};
    if (stopping->targets.count && !stopping->store_hangs)
        service_save_launcher(task, stopping->broker);
    return end_processes(task, stopping) &&
           (stopping->only_pid || !stopping->watch ||
            check_stays_down(task, stopping->broker, stopping->watch));
}

/* Planning the step, and warning of any SIGKILL that a stop command sends by itself */

/* Whether the stop goes through the broker's launcher, so that the launcher's time limits apply. */
static bool uses_launcher(const BrokerStop *stopping, const Launcher *launcher)
{
    const char *command = stopping->service.command, *name = launcher->name;
    switch (stopping->service.by) {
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

/* systemd's own value wins: it includes the host's default, and changes since the start. */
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

static void warn_of_kill_limit(Task *task, const BrokerStop *stopping, StopLimit limit,
                               bool needs_jmx)
{
    const char *name = stopping->name;
    if (needs_jmx && has_jmx_off(task_installation(task, stopping->broker)))
        plan_risk(task, TONE_CRITICAL, "SIGKILL",
                  "Stopping %s sends SIGKILL at once: bin/activemq stop needs JMX, and "
                  "activemq.xml has useJmx=\"false\"",
                  name);
    else if (limit.limit == 0)
        plan_risk(task, TONE_CRITICAL, "SIGKILL",
                  "Stopping %s sends SIGKILL at once: %s does not set %s", name, limit.place,
                  limit.setting);
    else if (limit.limit != INT64_MAX)
        plan_note(task, TONE_WARNING, "SIGKILL",
                  "Stopping %s sends SIGKILL by itself after %s (%s in %s)%s", name,
                  format_duration(task->arena, (double)limit.limit), limit.setting, limit.place,
                  needs_jmx ? ", or at once if bin/activemq cannot reach it by JMX" : "");
}

/* Of several limits, the shortest is the one that applies. */
static void apply_stop_limits(Task *task, BrokerStop *stopping)
{
    const Installation *installation = task_installation(task, stopping->broker);
    bool by_signal = stopping->service.by == BY_SIGNAL, needs_jmx = false;
    bool limits_known = uses_launcher(stopping, &installation->launcher);
    StopLimit shortest = {.limit = INT64_MAX};
    for (size_t i = 0; limits_known && i < installation->stop_limits.count; i++) {
        StopLimit limit = current_limit(task, stopping->broker, installation->stop_limits.items[i]);
        limits_known = known(limit.limit);
        needs_jmx |= !by_signal && str_equal(limit.setting, "ACTIVEMQ_KILL_MAXSECONDS");
        if (limit.limit <= shortest.limit)
            shortest = limit;
    }
    if (by_signal && (!limits_known || shortest.limit == 0))
        return;
    if (!limits_known) {
        plan_note(task, TONE_WARNING, "SIGKILL",
                  "It is unknown whether the command that stops %s sends SIGKILL by itself",
                  stopping->name);
        return;
    }
    warn_of_kill_limit(task, stopping, shortest, needs_jmx);
    if (shortest.limit == INT64_MAX) {
        stopping->timeout = shortest.setting ? UNLIMITED_STOP_TIMEOUT : STOP_TIMEOUT;
    } else if (by_signal && installation->launcher.kind == LAUNCHER_SCRIPT) {
        stopping->kills_on_timeout = true;
        stopping->timeout = shortest.limit;
    } else {
        /* systemd gives the limit to ExecStop, and then once more to SIGTERM. */
        Millis stages = str_equal(shortest.setting, "TimeoutStopSec") ? 2 : 1;
        stopping->timeout = MAX(STOP_TIMEOUT, stages * shortest.limit + COMMAND_EXIT_TIMEOUT);
    }
}

static const char *commands_of(Task *task, const BrokerStop *stopping)
{
    Strings lines = {0};
    ServiceCommand inside = stopping->service;
    if (inside.as == AS_OUTSIDE)
        inside.as = AS_OWNER;
    if (stopping->service.command)
        *ARRAY_PUSH(task->arena, lines) =
            service_show(task, &stopping->service, stopping->service.command);
    FOR_EACH (const TargetProcess, target, stopping->targets)
        if (needs_kill(stopping, target) || !stopping->service.command ||
            target != stopping->targets.items)
            *ARRAY_PUSH(task->arena, lines) = service_show(
                task, &inside,
                arena_printf(task->arena,
                             "kill -s %s %" PRId64 "  # if it is still the same process",
                             needs_kill(stopping, target) ? "KILL" : "TERM", target->pid));
    return lines.count ? str_join(task->arena, lines, "\n") : NULL;
}

static bool plan_stop(Task *task, BrokerStop *stopping)
{
    const Broker *broker = task_broker(task, stopping->broker);
    const char *name = stopping->name = task_broker_name(task, stopping->broker);
    stopping->timeout = STOP_TIMEOUT;
    find_targets(task, stopping);
    if (!stopping->targets.count && !stopping->only_pid && broker->role != ROLE_DOWN)
        return TASK_FAIL(task, "cannot stop %s, because its process was not found: %s", name,
                         broker->why);
    if (!confirm_needed_kills(task, stopping))
        return false;
    if (stopping->targets.count && !needs_kill(stopping, stopping->targets.items))
        apply_stop_limits(task, stopping);
    const char *pid = stopping->only_pid ? number_argument(task->arena, stopping->only_pid) : NULL;
    plan_step(task,
              (Step){pid ? arena_printf(task->arena, "stop:%s:%s", name, pid)
                         : arena_printf(task->arena, "stop:%s", name),
                     pid ? arena_printf(task->arena, "Stop pid %s on %s", pid, name)
                         : arena_printf(task->arena, "Stop %s", name),
                     stopping->store_hangs
                         ? "A clean stop would hang, and could write to the store much later."
                         : "A clean stop writes the index, so the next start need not recover.",
                     commands_of(task, stopping),
                     stopping->watch
                         ? "The process is gone, the lock is released, and the broker stays down."
                         : "The process is gone, and the lock is released.",
                     run_stop, stopping});
    return true;
}

static bool plan_whole_stop(Task *task, BrokerStop wanted)
{
    if (control_is_fenced(task, wanted.broker))
        return true;
    BrokerStop *stopping = ARENA_NEW(task->arena, BrokerStop);
    *stopping = wanted;
    return service_find_command(task, wanted.broker, VERB_STOP, &stopping->service) &&
           plan_stop(task, stopping);
}

bool plan_broker_stop_watched(Task *task, size_t broker, Millis watch)
{
    return plan_whole_stop(task, (BrokerStop){broker, .watch = watch});
}

bool plan_broker_kill(Task *task, size_t broker)
{
    return plan_whole_stop(task, (BrokerStop){broker, .store_hangs = true});
}

bool plan_broker_stop(Task *task, size_t broker)
{
    return plan_broker_stop_watched(task, broker, STAYS_DOWN_WATCH);
}

bool plan_process_stop(Task *task, size_t broker, Number pid)
{
    BrokerStop *stopping = ARENA_NEW(task->arena, BrokerStop);
    *stopping = (BrokerStop){broker, .only_pid = pid};
    return service_find_signal(task, broker, &stopping->service) && plan_stop(task, stopping);
}

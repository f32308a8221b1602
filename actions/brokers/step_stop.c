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

enum { TIDY_PATIENCE = 10 * SECOND }; /* for the command to end, once the process has */

typedef struct {
    Number pid, start_ticks;
    const char *boot;
    WallTime started_at; /* by the host's clock */
    bool frozen;
} Victim;

typedef struct {
    size_t broker;
    const char *name;
    Number only_pid; /* 0 for every process of the broker */
    ServiceCommand order;
    Millis patience, watch;
    bool store_hangs;   /* so a clean stop would hang too, or write long after */
    bool kills_in_time; /* as its script would: SIGKILL once `patience` is over, without asking */
    bool may_kill;

    ARRAY(Victim) victims; /* the first is the one that the command stops */
    RemoteExec *exec;
    Millis began;
    bool was_active, sent_term, sent_kill;
} Stopping;

/* Running the step */

enum {
    HUNG_PATIENCE = 10 * SECOND, /* with --kill, for a broker that already does not answer */
    KILL_PATIENCE = 20 * SECOND,
    UNIT_START_LIMIT = 20 * SECOND,
};

static bool is_alive(const Process *process)
{
    return !process->exiting || process->threads > 1;
}

static bool is_meant(const Stopping *stopping, const Process *process)
{
    return is_alive(process) &&
           (stopping->only_pid ? process->pid == stopping->only_pid && process_is_broker(process)
                               : process->own);
}

static void stopping_find_victims(Task *task, Stopping *stopping)
{
    const ProcessTable *table = task_host(task, stopping->broker);
    stopping->victims.count = 0;
    FOR_EACH (const Process, process, table->processes) {
        if (!is_meant(stopping, process))
            continue;
        Victim victim = {process->pid, process->start_ticks,
                         arena_strdup(task->arena, table->boot_id), process->id->started_at,
                         process->stopped};
        Victim *slot = ARRAY_PUSH(task->arena, stopping->victims);
        /* The order was found for the launcher of this one. */
        if (process == table->own) {
            *slot = stopping->victims.items[0];
            slot = stopping->victims.items;
        }
        *slot = victim;
    }
}

static bool lives(const Task *task, const Stopping *stopping, const Victim *victim)
{
    const ProcessTable *table = task_host(task, stopping->broker);
    if (!table)
        return true;
    FOR_EACH (const Process, process, table->processes)
        if (process->pid == victim->pid && process->start_ticks == victim->start_ticks)
            return is_alive(process) && str_equal(table->boot_id, victim->boot);
    return false;
}

static bool all_are_gone(const Task *task, const Stopping *stopping)
{
    FOR_EACH (const Victim, victim, stopping->victims)
        if (lives(task, stopping, victim))
            return false;
    return true;
}

static bool send_signal(Task *task, const Stopping *stopping, const Victim *victim,
                        const char *signal)
{
    ServiceCommand order;
    Arena *arena = task->arena;
    return service_find_signal(task, stopping->broker, &order) &&
           script_run(task, (ScriptCall){stopping->broker, &SERVICE_SCRIPT,
                                         ARGUMENTS("signal", signal, victim->boot,
                                                   number_argument(arena, victim->pid),
                                                   number_argument(arena, victim->start_ticks)),
                                         .as = order.as});
}

static bool confirm_kill(Task *task, Stopping *stopping, const char *reason)
{
    const char *risk = arena_printf(
        task->arena, "%s %s. SIGKILL ends it uncleanly: what it holds only in memory is lost",
        stopping->name, reason);
    stopping->may_kill = stopping->may_kill || task_confirm(task, "--kill", "kill", risk);
    return stopping->may_kill;
}

/* Waking a frozen one to stop cleanly would let it write to a store that may no longer be its own.
 */
static bool stopping_kills_at_once(const Stopping *stopping, const Victim *victim)
{
    return victim->frozen || stopping->store_hangs;
}

static bool stopping_confirm_kill_at_once(Task *task, Stopping *stopping)
{
    FOR_EACH (const Victim, victim, stopping->victims)
        if (stopping_kills_at_once(stopping, victim) &&
            !confirm_kill(task, stopping,
                          victim->frozen
                              ? "is stopped by a signal, and so cannot shut down"
                              : "gets no answer from its store, and so cannot shut down"))
            return false;
    return true;
}

static bool kill_victim(Task *task, Stopping *stopping, const Victim *victim)
{
    step_note(task, TONE_WARNING, "Sending SIGKILL to pid %" PRId64, victim->pid);
    stopping->sent_kill = true;
    return send_signal(task, stopping, victim, "KILL");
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

/* A service is told to stop even with no process, since it may be between two tries. */
static bool start_command(Task *task, Stopping *stopping)
{
    const ServiceCommand *order = &stopping->order;
    const Victim *first = stopping->victims.count ? stopping->victims.items : NULL;
    bool is_killed = first && stopping_kills_at_once(stopping, first);
    if (order->by == BY_SIGNAL || (order->by == BY_SCRIPT && (!first || is_killed)))
        return true;
    ScriptCall call = service_call(task, order);
    if (is_killed || (first && (order->by == BY_SCRIPT || order->by == BY_WRAPPER))) {
        call.arguments.items[0] = is_killed ? "run-after-kill" : "stop-by-script";
        *ARRAY_PUSH(task->arena, call.arguments) = first->boot;
        *ARRAY_PUSH(task->arena, call.arguments) = number_argument(task->arena, first->pid);
        *ARRAY_PUSH(task->arena, call.arguments) = number_argument(task->arena, first->start_ticks);
    }
    stopping->exec = script_start(task, call);
    return stopping->exec;
}

/* A command knows of one process. A second, which was started by hand, gets its signal first, or it
 * would take the lock over. */
static bool ask_to_stop(Task *task, Stopping *stopping)
{
    for (size_t i = stopping->victims.count; i-- > 0;) {
        const Victim *victim = &stopping->victims.items[i];
        bool by_command = i == 0 && stopping->order.by != BY_SIGNAL;
        if (by_command && !start_command(task, stopping))
            return false;
        if (stopping_kills_at_once(stopping, victim)
                ? !kill_victim(task, stopping, victim)
                : !by_command && !send_signal(task, stopping, victim, "TERM"))
            return false;
    }
    return stopping->victims.count || start_command(task, stopping);
}

static bool command_has_failed(const Stopping *stopping)
{
    return stopping->exec && remote_exec_await(stopping->exec, deadline_in(0, NULL)) &&
           remote_exec_status(stopping->exec) > 0;
}

static bool have_exited(Task *task, void *argument)
{
    const Stopping *stopping = argument;
    step_status(task, "Waiting for it to exit: %s", task_broker(task, stopping->broker)->why);
    return all_are_gone(task, stopping);
}

static bool fail_to_see(Task *task, const Stopping *stopping)
{
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "%s was told to stop, and may or may not have: %s. Run this again", stopping->name,
                task->error.text);
}

static bool await_kill(Task *task, Stopping *stopping)
{
    if (task_wait_until(task, have_exited, stopping, KILL_PATIENCE))
        return true;
    if (task->error.kind != ERROR_TIMEOUT)
        return false;
    if (!task_require_host(task, stopping->broker))
        return fail_to_see(task, stopping);
    if (!stopping->store_hangs)
        return TASK_FAIL(task,
                         "%s outlives SIGKILL, as a process does that waits for a hung mount. "
                         "Mend the mount, or fence its host",
                         stopping->name);
    task->error = (Error){0};
    step_note(task, TONE_WARNING,
              "It runs no more code, but waits in the kernel until its mount answers");
    return true;
}

static bool resort_to_kill(Task *task, Stopping *stopping, const char *reason)
{
    if (!task_require_host(task, stopping->broker))
        return fail_to_see(task, stopping);
    if (!stopping->kills_in_time && !confirm_kill(task, stopping, reason))
        return false;
    FOR_EACH (const Victim, victim, stopping->victims)
        if (!kill_victim(task, stopping, victim))
            return false;
    return await_kill(task, stopping);
}

/* A service that has lost its pid file, and kills only its main process, stops nothing. */
static bool has_service_ended(const Stopping *stopping)
{
    return (stopping->order.by == BY_UNIT || stopping->order.by == BY_INIT_SCRIPT) &&
           !stopping->sent_term && stopping->exec &&
           remote_exec_await(stopping->exec, deadline_in(0, NULL)) &&
           remote_exec_status(stopping->exec) == 0;
}

static bool has_ended_or_is_lost(Task *task, void *argument)
{
    const Stopping *stopping = argument;
    const ProcessTable *table = task->now.observed[stopping->broker].table;
    bool lost = table && table->reading.error.kind &&
                clock_now() - stopping->began > 3 * (Millis)EVIDENCE_MAX_AGE;
    return have_exited(task, argument) || command_has_failed(stopping) ||
           has_service_ended(stopping) || lost;
}

static bool signal_what_is_left(Task *task, Stopping *stopping)
{
    stopping->sent_term = true;
    if (!task_refresh(task, REFRESH_ROLES))
        return false;
    if (all_are_gone(task, stopping) || !task_host(task, stopping->broker))
        return true;
    step_note(task, TONE_WARNING, "Its service left it running, so it gets SIGTERM");
    return send_signal(task, stopping, stopping->victims.items, "TERM");
}

static bool await_exit(Task *task, Stopping *stopping)
{
    if (stopping->store_hangs)
        return await_kill(task, stopping);
    bool hurried = task_broker(task, stopping->broker)->role == ROLE_HUNG &&
                   request_has(task->request, "--kill");
    Millis patience = hurried ? HUNG_PATIENCE : stopping->patience;
    for (;;) {
        if (!task_wait_until(task, has_ended_or_is_lost, stopping, patience) &&
            task->error.kind != ERROR_TIMEOUT)
            return FAIL(&task->error, ERROR_UNCERTAIN, "cancelled while %s was stopping",
                        stopping->name);
        task->error = (Error){0};
        if (all_are_gone(task, stopping))
            return true;
        if (!has_service_ended(stopping))
            break;
        if (!signal_what_is_left(task, stopping))
            return false;
    }
    if (!command_has_failed(stopping))
        return resort_to_kill(task, stopping,
                              arena_printf(task->arena, "has not stopped in %s",
                                           format_duration(task->arena, (double)patience)));
    Error error;
    remote_exec_finish(stopping->exec, deadline_in(0, NULL), &error);
    return resort_to_kill(task, stopping,
                          arena_printf(task->arena, "still runs, since `%s` failed (%s)",
                                       redact(task->arena, stopping->order.command), error.text));
}

/* It also removes the pid file, if no script has. A failure only leaves that file, and a doubt. */
static bool host_shows_kill(Task *task, const Stopping *stopping)
{
    const Victim *victim = stopping->victims.items;
    const ServiceCommand *order = &stopping->order;
    const Launcher *launcher = &task_installation(task, stopping->broker)->launcher;
    bool by_signal = order->by == BY_SIGNAL;
    Strings arguments =
        ARGUMENTS("after-exit", number_argument(task->arena, victim->pid),
                  number_argument(task->arena, MAX(victim->started_at, 0) / SECOND - 1),
                  launcher->kind == LAUNCHER_UNIT && !by_signal ? launcher->name : NULL,
                  by_signal ? pid_file(task, stopping->broker) : NULL);
    const char *output = script_run(task, (ScriptCall){stopping->broker, &SERVICE_SCRIPT, arguments,
                                                       order->as, .limit = TIDY_PATIENCE});
    task->error = (Error){0};
    return output && strstr(output, "killed");
}

/* Only a broker that has opened its store logs its shutdown. The last look may have read the log
 * before its last words. */
static Tristate log_shows_clean_stop(Task *task, const Stopping *stopping)
{
    if (!stopping->was_active || !task_refresh(task, REFRESH_ROLES))
        return TRI_UNKNOWN;
    const Diagnosis *diagnosis = task_broker(task, stopping->broker)->diagnosis;
    const char *cause = diagnosis ? diagnosis->cause : NULL;
    return str_equal(cause, "stopped-cleanly") ? YES
           : str_equal(cause, "killed")        ? NO
                                               : TRI_UNKNOWN;
}

static void report_kill(Task *task, const Stopping *stopping)
{
    const char *loss = stopping->was_active
                           ? "Sends that it had yet to write are lost, and the next broker to open "
                             "the store recovers it"
                           : "It was not serving";
    bool is_shown = !stopping->store_hangs && host_shows_kill(task, stopping);
    Tristate killed = TRI_UNKNOWN;
    if (stopping->sent_kill || is_shown) {
        killed = YES;
        report_note(task, TONE_WARNING, "killed", "%s did not shut down: %s sent SIGKILL. %s",
                    stopping->name, stopping->sent_kill ? "amqtop" : "its service or stop command",
                    loss);
    } else if (stopping->order.by == BY_SIGNAL) {
        killed = NO;
    } else {
        Tristate clean = log_shows_clean_stop(task, stopping);
        killed = clean == YES ? NO : TRI_UNKNOWN;
        if (clean == NO)
            report_note(task, TONE_WARNING, "killed",
                        "The log of %s shows no end of its shutdown, so its stop command probably "
                        "sent SIGKILL. %s",
                        stopping->name, loss);
    }
    control_set_killed(task, stopping->broker, killed);
}

static void say_how_it_ended(Task *task, Stopping *stopping)
{
    Millis took = clock_now() - stopping->began;
    bool are_gone = all_are_gone(task, stopping);
    if (stopping->exec && are_gone &&
        remote_exec_await(stopping->exec, task_deadline(task, TIDY_PATIENCE)) &&
        strstr(buf_text(remote_exec_output(stopping->exec)), "signalled"))
        step_note(task, TONE_WARNING, "Its script left it running, so it got SIGTERM");
    if (!stopping->victims.count) {
        step_note(task, TONE_PLAIN, "It was not running");
        return;
    }
    report_kill(task, stopping);
    bool killed = control_was_killed(task, stopping->broker) == YES;
    FOR_EACH (const Victim, victim, stopping->victims)
        if (are_gone)
            step_note(task, killed ? TONE_WARNING : TONE_GOOD, "Pid %" PRId64 " %s within %s",
                      victim->pid, killed ? "was killed" : "exited",
                      format_duration(task->arena, (double)(took + SECOND - 1)));
}

static bool end_processes(Task *task, Stopping *stopping)
{
    stopping->began = clock_now();
    stopping->was_active = task_broker(task, stopping->broker)->has_store_open;
    if (stopping->victims.count)
        control_set_stopped(task, stopping->broker);
    bool ended = ask_to_stop(task, stopping) && await_exit(task, stopping);
    if (ended)
        say_how_it_ended(task, stopping);
    remote_exec_free(stopping->exec);
    stopping->exec = NULL;
    return ended;
}

/* systemd skips the ExecStop of a unit whose start command is still running, and a broker may
 * accept clients before that command ends: Debian's init script sleeps for five seconds. If the
 * wait fails, the broker is still stopped, by SIGTERM. */
static void await_unit_start(Task *task, const Stopping *stopping)
{
    const char *unit = task_installation(task, stopping->broker)->unit;
    if (!unit || stopping->order.by == BY_SIGNAL || procedure_is_urgent(task) ||
        !stopping->victims.count || stopping_kills_at_once(stopping, stopping->victims.items))
        return;
    Strings arguments = ARGUMENTS("await-unit-start", unit,
                                  number_argument(task->arena, UNIT_START_LIMIT / SECOND));
    script_run(task, (ScriptCall){stopping->broker, &SERVICE_SCRIPT, arguments, AS_LOGIN,
                                  .read_only = true});
    task->error = (Error){0};
}

static bool stopping_run(Task *task, void *argument)
{
    Stopping *stopping = argument;
    if (!task_refresh(task, REFRESH_ROLES) || !task_require_host(task, stopping->broker))
        return false;
    stopping_find_victims(task, stopping);
    if (!stopping_confirm_kill_at_once(task, stopping))
        return false;
    await_unit_start(task, stopping);
    if (task_is_cancelled(task))
        return false;
    /* The planned command stops it too, if less well. */
    if (!stopping->only_pid && !service_update_command(task, VERB_STOP, &stopping->order))
        task->error = (Error){0};
    if (stopping->victims.count && !stopping->store_hangs)
        service_save_launcher(task, stopping->broker);
    return end_processes(task, stopping) &&
           (stopping->only_pid || !stopping->watch ||
            check_stays_down(task, stopping->broker, stopping->watch));
}

/* Planning the step, and warning of any SIGKILL that a stop command sends by itself */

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

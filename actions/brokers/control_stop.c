#include "actions/brokers/control_stop.h"

#include <inttypes.h>
#include <string.h>

#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

enum {
    HUNG_PATIENCE = 10 * SECOND, /* with --kill, for a broker that already does not answer */
    KILL_PATIENCE = 20 * SECOND,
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

void stopping_find_victims(Task *task, Stopping *stopping)
{
    const ProcessTable *table = task_host(task, stopping->broker);
    stopping->victims.count = 0;
    FOR_EACH (const Process, process, table->processes)
        if (is_meant(stopping, process))
            *ARRAY_PUSH(task->arena, stopping->victims) =
                (Victim){process->pid, process->start_ticks,
                         arena_strdup(task->arena, table->boot_id), process->stopped};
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
    ServiceOrder order;
    Arena *arena = task->arena;
    return service_signal_order(task, stopping->broker, &order) &&
           script_run(task, (ScriptCall){stopping->broker, &SERVICE_SCRIPT,
                                         ARGUMENTS("signal", signal, victim->boot,
                                                   argument_of(arena, victim->pid),
                                                   argument_of(arena, victim->start_ticks)),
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

/* Waking it to stop cleanly would let it write to a store that may no longer be its own. */
bool stopping_confirm_frozen(Task *task, Stopping *stopping)
{
    FOR_EACH (const Victim, victim, stopping->victims)
        if (victim->frozen &&
            !confirm_kill(task, stopping, "is stopped by a signal, and so cannot shut down"))
            return false;
    return true;
}

static bool kill_victim(Task *task, const Stopping *stopping, const Victim *victim)
{
    step_say(task, TONE_WARNING, "Sending SIGKILL to pid %" PRId64, victim->pid);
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
    const ServiceOrder *order = &stopping->order;
    const Victim *first = stopping->victims.count ? stopping->victims.items : NULL;
    if (order->by == BY_SIGNAL || (order->by == BY_SCRIPT && !first))
        return true;
    ScriptCall call = service_call(task, order);
    if (order->by == BY_SCRIPT) {
        call.arguments.items[0] = "stop-by-script";
        *ARRAY_PUSH(task->arena, call.arguments) = pid_file(task, stopping->broker);
        *ARRAY_PUSH(task->arena, call.arguments) = first->boot;
        *ARRAY_PUSH(task->arena, call.arguments) = argument_of(task->arena, first->pid);
        *ARRAY_PUSH(task->arena, call.arguments) = argument_of(task->arena, first->start_ticks);
    }
    stopping->errand = script_start(task, call);
    return stopping->errand;
}

/* A command knows of one process, and a second that was started by hand gets the signal. */
static bool ask_to_stop(Task *task, Stopping *stopping)
{
    FOR_EACH (const Victim, victim, stopping->victims) {
        bool by_command = stopping->order.by != BY_SIGNAL && victim == stopping->victims.items;
        if (victim->frozen ? !kill_victim(task, stopping, victim)
                           : !by_command && !send_signal(task, stopping, victim, "TERM"))
            return false;
    }
    return start_command(task, stopping);
}

static bool command_has_failed(const Stopping *stopping)
{
    return stopping->errand && errand_await(stopping->errand, deadline_in(0, NULL)) &&
           errand_status(stopping->errand) > 0;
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

static bool resort_to_kill(Task *task, Stopping *stopping, const char *reason)
{
    if (!task_sees_host(task, stopping->broker))
        return fail_to_see(task, stopping);
    if (!confirm_kill(task, stopping, reason))
        return false;
    FOR_EACH (const Victim, victim, stopping->victims)
        if (!kill_victim(task, stopping, victim))
            return false;
    return task_wait_until(task, have_exited, stopping, KILL_PATIENCE) ||
           (task->error.kind == ERROR_TIMEOUT &&
            TASK_FAIL(task,
                      "%s outlives SIGKILL, as a process does that waits for a hung mount. "
                      "Mend the mount, or fence its host",
                      stopping->name));
}

static bool has_ended_or_is_lost(Task *task, void *argument)
{
    const Stopping *stopping = argument;
    const ProcessTable *table = task->now.seen[stopping->broker].table;
    bool lost = table && table->reading.error.kind &&
                clock_now() - stopping->began > 3 * (Millis)EVIDENCE_LIMIT;
    return have_exited(task, argument) || command_has_failed(stopping) || lost;
}

static bool await_exit(Task *task, Stopping *stopping)
{
    bool hurried = task_broker(task, stopping->broker)->role == ROLE_HUNG &&
                   request_has(task->request, "--kill");
    Millis patience = hurried ? HUNG_PATIENCE : stopping->patience;
    if (!task_wait_until(task, has_ended_or_is_lost, stopping, patience) &&
        task->error.kind != ERROR_TIMEOUT)
        return FAIL(&task->error, ERROR_UNCERTAIN, "cancelled while %s was stopping",
                    stopping->name);
    task->error = (Error){0};
    if (all_are_gone(task, stopping))
        return true;
    if (!command_has_failed(stopping))
        return resort_to_kill(task, stopping,
                              arena_printf(task->arena, "has not stopped in %s",
                                           format_duration(task->arena, (double)patience)));
    Error error;
    errand_finish(stopping->errand, deadline_in(0, NULL), &error);
    return resort_to_kill(task, stopping,
                          arena_printf(task->arena, "still runs, since `%s` failed (%s)",
                                       redact(task->arena, stopping->order.command), error.text));
}

static void say_how_it_ended(Task *task, Stopping *stopping)
{
    Millis took = clock_now() - stopping->began;
    if (stopping->errand && errand_await(stopping->errand, task_deadline(task, TIDY_PATIENCE)) &&
        strstr(buf_text(errand_output(stopping->errand)), "signalled"))
        step_say(task, TONE_WARNING, "Its script left it running, so it got SIGTERM");
    FOR_EACH (const Victim, victim, stopping->victims)
        step_say(task, TONE_GOOD, "Pid %" PRId64 " exited within %s", victim->pid,
                 format_duration(task->arena, (double)(took + SECOND - 1)));
    if (!stopping->victims.count)
        step_say(task, TONE_PLAIN, "It was not running");
}

static const char *stop_note(Task *task, size_t broker)
{
    return arena_printf(task->arena, "stopped:%s", task_name_of(task, broker));
}

WallTime control_stopped_at(Task *task, size_t broker)
{
    return procedure_get_number(task, stop_note(task, broker));
}

static bool end_processes(Task *task, Stopping *stopping)
{
    stopping->began = clock_now();
    if (stopping->victims.count)
        procedure_set_number(task, stop_note(task, stopping->broker), clock_wall());
    bool ended = ask_to_stop(task, stopping) && await_exit(task, stopping);
    if (ended)
        say_how_it_ended(task, stopping);
    errand_free(stopping->errand);
    stopping->errand = NULL;
    return ended;
}

bool stopping_run(Task *task, void *argument)
{
    Stopping *stopping = argument;
    if (!task_look(task, LOOK_ROLES) || !task_sees_host(task, stopping->broker))
        return false;
    stopping_find_victims(task, stopping);
    if (!stopping_confirm_frozen(task, stopping))
        return false;
    if (stopping->victims.count)
        service_keep_command_line(task, stopping->broker);
    return end_processes(task, stopping) &&
           (stopping->only_pid || !stopping->watch ||
            control_watch_down(task, stopping->broker, stopping->watch));
}

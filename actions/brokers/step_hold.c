#include "actions/brokers/step_hold.h"

#include <string.h>

#include "actions/brokers/service.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "probes/base/redact.h"

enum { RESTART_TIMEOUT = 3 * SECOND };

/* For `stop`, `start` and `contain`, a marker file that cannot be written is only a warning. */
static bool continue_without_marker(Task *task, const char *what)
{
    if (task->request->action->resume == &PROCEDURE || task->error.kind == ERROR_CANCELLED)
        return false;
    step_note(task, TONE_WARNING, "%s: %s", what, task_take_error(task));
    return true;
}

static void describe_hold(Task *task, const ServiceCommand *service)
{
    const char *name = task_broker_name(task, service->broker);
    /* To an operator who has asked for a hold, one that does not work is a risk. */
    bool asked = request_has(task->request, "--hold");
    if (service->by == BY_NOTHING && service->survives_reboot != YES)
        (asked ? plan_risk : plan_note)(
            task, TONE_WARNING, "hold",
            "No hold is available for %s: %s. amqtop only marks it as held and checks that "
            "it stays down; a supervisor or a reboot may start it. Set `hold` and `release` "
            "in the config",
            name, service->caveat ? service->caveat : "it has no systemd unit");
    else if (service->by == BY_CONFIG && strstr(service->command, "systemctl disable") &&
             !strstr(service->command, "mask"))
        (asked ? plan_risk : plan_note)(
            task, TONE_WARNING, "hold",
            "`systemctl disable` keeps %s from starting at a reboot, but other units and "
            "users can still start it. Remove `hold` and `release` from the config to let "
            "amqtop hold the unit itself",
            name);
    else
        plan_note(
            task, service->survives_reboot == YES && !service->caveat ? TONE_PLAIN : TONE_WARNING,
            "hold", "The hold on %s %s%s%s", name, hold_reboot_clause(service->survives_reboot),
            service->caveat ? ". But " : "", service->caveat ? service->caveat : "");
}

static bool run_command(Task *task, const ServiceCommand *service, ServiceVerb verb)
{
    if (service->by == BY_NOTHING)
        return true;
    ScriptCall call = service_call(task, service);
    if (verb == VERB_HOLD)
        call.arguments.items[0] = "hold";
    return script_run(task, call) ||
           error_wrap(&task->error, "`%s` failed %s", redact(task->arena, service->command),
                      task->error.text);
}

/* A hold with no command keeps an earlier hold's command in the marker, to be undone later. */
static bool write_hold_marker(Task *task, const ServiceCommand *service)
{
    const HoldMarker *marker = task_hold(task, service->broker);
    const char *method =
        service->command || !marker ? redact(task->arena, service->command) : marker->method;
    return shared_state_set_hold(task, service->broker, method, service->survives_reboot) ||
           continue_without_marker(task, "Other operators will not see the hold");
}

static bool hold(Task *task, void *argument)
{
    const ServiceCommand *service = argument;
    if (!task_refresh(task, REFRESH_ROLES))
        return false;
    const ProcessTable *table = task_host(task, service->broker);
    if (table && table->own)
        service_await_unit_start(task, service->broker);
    if (task_is_cancelled(task))
        return false;
    if (run_command(task, service, VERB_HOLD))
        return write_hold_marker(task, service);
    /* A command that has done its work may fail the second time. */
    const HoldMarker *marker = task_hold(task, service->broker);
    bool was_held = marker && marker->method;
    if (task->error.kind != ERROR_FAILED || !(was_held || procedure_is_urgent(task)))
        return false;
    step_note(task, TONE_WARNING, "%s", task_take_error(task));
    return was_held ||
           write_hold_marker(task, &(ServiceCommand){service->broker, .survives_reboot = NO});
}

static const char *commands_of(Task *task, const ServiceCommand *service, const char *marker_verb)
{
    const char *marker = arena_printf(task->arena, "%s .amqtop/hold.%s", marker_verb,
                                      task_broker_name(task, service->broker));
    return service->command ? arena_printf(task->arena, "%s\n%s",
                                           service_show(task, service, service->command), marker)
                            : marker;
}

bool plan_broker_hold(Task *task, size_t broker)
{
    if (control_is_fenced(task, broker))
        return true;
    ServiceCommand *service = ARENA_NEW(task->arena, ServiceCommand);
    if (!service_find_command(task, broker, VERB_HOLD, service)) {
        /* While two brokers write, stopping one matters more than holding it down. */
        if (!procedure_is_urgent(task))
            return false;
        *service = (ServiceCommand){broker, .caveat = task_take_error(task), .survives_reboot = NO};
    }
    describe_hold(task, service);
    const char *name = task_broker_name(task, service->broker);
    plan_step(task,
              (Step){arena_printf(task->arena, "hold:%s", name),
                     arena_printf(task->arena, "Hold %s down", name),
                     "This keeps supervisors and other operators from starting the broker again.",
                     commands_of(task, service, "write"),
                     "The broker stays down once it is stopped.", hold, service});
    return true;
}

static bool has_come_up(Task *task, void *argument)
{
    const ProcessTable *table = task_host(task, ((const ServiceCommand *)argument)->broker);
    return table && table->own;
}

static bool keep_held(Task *task, const ServiceCommand *service, const HoldMarker *marker)
{
    Error cause = task->error;
    shared_state_set_hold(task, service->broker, marker->method, marker->survives_reboot);
    return FAIL(&task->error, cause.kind, "%s is still held: %s",
                task_broker_name(task, service->broker), cause.text);
}

/* The marker is removed first, and written again if the command fails. If the command fails and
 * there is no marker, the broker is assumed not to have been held. */
static bool release(Task *task, void *argument)
{
    ServiceCommand *service = argument;
    if (!task_refresh(task, REFRESH_ROLES) || !service_update_command(task, VERB_RELEASE, service))
        return false;
    const HoldMarker *marker = task_hold(task, service->broker);
    if (marker && !shared_state_clear_hold(task, service->broker))
        return false;
    if (marker && marker->method && service->by == BY_NOTHING &&
        !task_installation(task, service->broker)->unit)
        step_note(task, TONE_WARNING, "No command is configured to undo `%s`; set `release`",
                  marker->method);
    else if (!marker && service->by == BY_NOTHING)
        step_note(task, TONE_PLAIN, "The broker was not held");
    /* A released supervisor may start the broker itself. Wait for that, or the start step would
     * create a second process. */
    if (run_command(task, service, VERB_RELEASE))
        return service->by != BY_CONFIG ||
               task_wait_at_most(task, has_come_up, service, RESTART_TIMEOUT);
    if (marker && (marker->method || service->by == BY_UNIT))
        return keep_held(task, service, marker);
    if (task->error.kind != ERROR_FAILED || service->by == BY_UNIT)
        return false;
    step_note(task, TONE_WARNING, "The broker was not marked as held, and %s",
              task_take_error(task));
    return true;
}

bool make_release_step(Task *task, size_t broker, Step *step)
{
    ServiceCommand *service = ARENA_NEW(task->arena, ServiceCommand);
    if (!service_find_command(task, broker, VERB_RELEASE, service))
        return false;
    const char *name = task_broker_name(task, service->broker);
    *step = (Step){arena_printf(task->arena, "release:%s", name),
                   arena_printf(task->arena, "Release %s", name),
                   "A hold would keep the broker from starting, or from restarting after a crash.",
                   commands_of(task, service, "remove"),
                   "The hold's marker file is gone.",
                   release,
                   service};
    return true;
}

bool plan_broker_release(Task *task, size_t broker)
{
    Step step;
    if (control_is_fenced(task, broker))
        return true;
    if (!make_release_step(task, broker, &step))
        return false;
    plan_step(task, step);
    return true;
}

#include "actions/brokers/step_hold.h"

#include <string.h>

#include "actions/brokers/service.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "probes/base/redact.h"

enum { RETURN_PATIENCE = 3 * SECOND };

/* For `stop`, `start` and `contain`, a mark that cannot be written is only worth a word. */
static bool go_on_unmarked(Task *task, const char *what)
{
    if (task->request->action->resume == &PROCEDURE || task->error.kind == ERROR_CANCELLED)
        return false;
    step_note(task, TONE_WARNING, "%s: %s", what, task->error.text);
    task->error = (Error){0};
    return true;
}

static void say_what_holds(Task *task, const ServiceCommand *order)
{
    const char *name = task_broker_name(task, order->broker);
    if (order->by == BY_NOTHING && order->survives_reboot != YES)
        plan_note(task, TONE_WARNING, "hold",
                  "No hold is available for %s: %s. It is only marked as held, and watched; a "
                  "supervisor or a reboot may start it. Set `hold` and `release`",
                  name, order->remark ? order->remark : "it has no systemd unit");
    else if (order->by == BY_CONFIG && strstr(order->command, "systemctl disable") &&
             !strstr(order->command, "mask"))
        plan_note(task, TONE_WARNING, "hold",
                  "`systemctl disable` keeps %s from starting at a reboot, but anything may still "
                  "start it. Without `hold` and `release`, amqtop holds the unit itself",
                  name);
    else
        plan_note(task, order->survives_reboot == YES && !order->remark ? TONE_PLAIN : TONE_WARNING,
                  "hold", "The hold on %s %s%s%s", name, hold_reboot_clause(order->survives_reboot),
                  order->remark ? ". But " : "", order->remark ? order->remark : "");
}

static bool give(Task *task, const ServiceCommand *order, ServiceVerb verb)
{
    if (order->by == BY_NOTHING)
        return true;
    ScriptCall call = service_call(task, order);
    if (verb == VERB_HOLD)
        call.arguments.items[0] = "hold";
    return script_run(task, call) || FAIL(&task->error, task->error.kind, "`%s` failed %s",
                                          redact(task->arena, order->command), task->error.text);
}

/* An earlier hold's command is still to be undone. */
static bool mark_held(Task *task, const ServiceCommand *order)
{
    const HoldMarker *marker = task_hold(task, order->broker);
    const char *method =
        order->command || !marker ? redact(task->arena, order->command) : marker->method;
    return shared_state_set_hold(task, order->broker, method, order->survives_reboot) ||
           go_on_unmarked(task, "Colleagues will not see the hold");
}

static bool hold(Task *task, void *argument)
{
    const ServiceCommand *order = argument;
    if (!task_refresh(task, REFRESH_ROLES))
        return false;
    if (give(task, order, VERB_HOLD))
        return mark_held(task, order);
    /* A command that has done its work may fail the second time. */
    const HoldMarker *marker = task_hold(task, order->broker);
    bool was_held = marker && marker->method;
    if (task->error.kind != ERROR_FAILED || !(was_held || procedure_is_urgent(task)))
        return false;
    step_note(task, TONE_WARNING, "%s", task->error.text);
    task->error = (Error){0};
    return was_held || mark_held(task, &(ServiceCommand){order->broker, .survives_reboot = NO});
}

static const char *commands_of(Task *task, const ServiceCommand *order, const char *on_mark)
{
    const char *marker = arena_printf(task->arena, "%s .amqtop/hold.%s", on_mark,
                                      task_broker_name(task, order->broker));
    return order->command ? arena_printf(task->arena, "%s\n%s",
                                         service_show(task, order, order->command), marker)
                          : marker;
}

bool plan_broker_hold(Task *task, size_t broker)
{
    if (control_is_fenced(task, broker))
        return true;
    ServiceCommand *order = ARENA_NEW(task->arena, ServiceCommand);
    if (!service_find_command(task, broker, VERB_HOLD, order)) {
        /* While two brokers write, stopping one matters more than holding it. */
        if (!procedure_is_urgent(task))
            return false;
        *order = (ServiceCommand){broker, .remark = arena_strdup(task->arena, task->error.text),
                                  .survives_reboot = NO};
        task->error = (Error){0};
    }
    say_what_holds(task, order);
    const char *name = task_broker_name(task, order->broker);
    plan_step(task, (Step){arena_printf(task->arena, "hold:%s", name),
                           arena_printf(task->arena, "Hold %s down", name),
                           "So that no supervisor, and no colleague, starts it again.",
                           commands_of(task, order, "write"), "It stays down once it is stopped.",
                           hold, order});
    return true;
}

static bool has_come_up(Task *task, void *argument)
{
    const ProcessTable *table = task_host(task, ((const ServiceCommand *)argument)->broker);
    return table && table->own;
}

static bool keep_held(Task *task, const ServiceCommand *order, const HoldMarker *marker)
{
    Error cause = task->error;
    shared_state_set_hold(task, order->broker, marker->method, marker->survives_reboot);
    return FAIL(&task->error, cause.kind, "%s is still held: %s",
                task_broker_name(task, order->broker), cause.text);
}

/* The mark goes first: a command that fails without one is taken to have had nothing to undo. */
static bool release(Task *task, void *argument)
{
    ServiceCommand *order = argument;
    if (!task_refresh(task, REFRESH_ROLES) || !service_update_command(task, VERB_RELEASE, order))
        return false;
    const HoldMarker *marker = task_hold(task, order->broker);
    if (marker && !shared_state_clear_hold(task, order->broker))
        return false;
    if (marker && marker->method && order->by == BY_NOTHING &&
        !task_installation(task, order->broker)->unit)
        step_note(task, TONE_WARNING, "Nothing undoes `%s`; set `release`", marker->method);
    else if (!marker && order->by == BY_NOTHING)
        step_note(task, TONE_PLAIN, "It was not held");
    /* A supervisor that is let go may start the broker itself, and a second start would make two.
     */
    if (give(task, order, VERB_RELEASE))
        return order->by != BY_CONFIG ||
               task_wait_at_most(task, has_come_up, order, RETURN_PATIENCE);
    if (marker && (marker->method || order->by == BY_UNIT))
        return keep_held(task, order, marker);
    if (task->error.kind != ERROR_FAILED || order->by == BY_UNIT)
        return false;
    step_note(task, TONE_WARNING, "It was not marked as held, and %s", task->error.text);
    task->error = (Error){0};
    return true;
}

bool make_release_step(Task *task, size_t broker, Step *step)
{
    ServiceCommand *order = ARENA_NEW(task->arena, ServiceCommand);
    if (!service_find_command(task, broker, VERB_RELEASE, order))
        return false;
    const char *name = task_broker_name(task, order->broker);
    *step = (Step){arena_printf(task->arena, "release:%s", name),
                   arena_printf(task->arena, "Release %s", name),
                   "A hold would keep it from starting, or from coming back after a crash.",
                   commands_of(task, order, "remove"),
                   "No hold is marked.",
                   release,
                   order};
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

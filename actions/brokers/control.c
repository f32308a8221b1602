#include "actions/brokers/control.h"

#include <inttypes.h>

#include "actions/brokers/service.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

/* Guards */

static bool reaches_a_host(Task *task)
{
    return task_host(task, 1) || task_require_host(task, 0);
}

static bool can_control(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        ServiceCommand service;
        if (task_host(task, i) && !(service_find_command(task, i, VERB_STOP, &service) &&
                                    service_find_command(task, i, VERB_START, &service)))
            return false;
    }
    return true;
}

bool control_is_fenced(const Task *task, size_t broker)
{
    return str_equal(request_value(task->request, "--fenced"), task_broker_name(task, broker)) &&
           !task_host(task, broker);
}

static bool is_reachable_or_fenced(Task *task, size_t index)
{
    const Broker *broker = task_broker(task, index);
    if (control_is_fenced(task, index))
        return !broker->stats ||
               TASK_FAIL(task, "%s is not fenced: its Jolokia answers", broker->name);
    return task_require_host(task, index) ||
           error_wrap(&task->error,
                      "%s may be using the store. If its host is powered off or cut off from the "
                      "store, confirm that with --fenced %s (%s)",
                      broker->name, broker->name, task->error.text);
}

static bool are_reachable_or_fenced(Task *task)
{
    const char *fenced = request_value(task->request, "--fenced");
    return (!fenced || task_broker_named(task, fenced) != NO_BROKER) &&
           is_reachable_or_fenced(task, 0) && is_reachable_or_fenced(task, 1);
}

/* A broker that keeps failing to start has a new pid at every poll, and has no clients. */
static bool is_unchanged(const Broker *before, const Broker *now)
{
    bool keeps_failing = before->diagnosis && before->diagnosis->attempts > 0 &&
                         (before->diagnosis->crash_loop || before->role != ROLE_ACTIVE);
    return keeps_failing || (before->has_store_open == now->has_store_open &&
                             (!now->has_store_open || before->pid == now->pid));
}

static bool are_unchanged(Task *task)
{
    const Snapshot *before = task->planned.snapshot, *now = task->now.snapshot;
    return (is_unchanged(&before->brokers[0], &now->brokers[0]) &&
            is_unchanged(&before->brokers[1], &now->brokers[1])) ||
           TASK_FAIL(task,
                     "the pair has changed since the plan was made: %s. Run the command again",
                     now->reason);
}

static bool start_keeps_messages(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (task_installation(task, i)->xml.deletes_all == YES)
            return TASK_FAIL(task,
                             "starting %s would empty the store; remove deleteAllMessagesOnStartup "
                             "from its activemq.xml",
                             task_broker_name(task, i));
    return true;
}

const Guard GUARD_SSH = {"ssh", GUARD_ABILITY, reaches_a_host, false};
const Guard GUARD_CONTROL = {"control", GUARD_ABILITY, can_control, false};
const Guard GUARD_FENCED = {"fenced", GUARD_STATE, are_reachable_or_fenced, false};
const Guard GUARD_DELETES_ALL = {"deletes-all", GUARD_STATE, start_keeps_messages, false};
const Guard GUARD_SAME_PROCESSES = {"same-processes", GUARD_PLAN, are_unchanged, false};

/* Checking that brokers are down */

enum { SETTLE_TIMEOUT = 10 * SECOND };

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

static bool is_down_or_back(Task *task, void *broker)
{
    return is_down(task, *(size_t *)broker) || is_back(task, broker);
}

bool check_stays_down(Task *task, size_t index, Millis watch)
{
    step_status(task, "Checking that the broker stays down");
    if (!task_wait_at_most(task, is_back, &index, watch) ||
        !task_wait_at_most(task, is_down_or_back, &index,
                           task_host_limit(task, index, SETTLE_TIMEOUT)))
        return false;
    const Broker *broker = task_broker(task, index);
    if (is_back(task, &index))
        return TASK_FAIL(task,
                         "%s stopped, and something restarted it as pid %" PRId64
                         ". Set `hold` and `release` to commands that disable and enable its "
                         "automatic restart; `stop --hold` and the procedures use them",
                         broker->name, task_host(task, index)->own->pid);
    if (!is_down(task, index))
        return FAIL(&task->error, task_host(task, index) ? ERROR_FAILED : ERROR_UNCERTAIN,
                    "%s was stopped, but amqtop cannot confirm that it is down and has released "
                    "the lock: %s",
                    broker->name, broker->why);
    step_note(task, TONE_GOOD, "The broker holds no lock, and has stayed down for %s",
              format_duration(task->arena, (double)watch));
    return true;
}

/* A broker that was started from another directory waits for the same lock, and would take it. */
static const Process *find_stray_broker(const Task *task, size_t broker)
{
    const ProcessTable *table = task_host(task, broker);
    FOR_EACH (const Process, process, table->processes)
        if (process_is_broker(process) && table->store &&
            str_equal(process_store(process), table->store))
            return process;
    return NULL;
}

static bool is_store_unused(Task *task, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Broker *broker = task_broker(task, i);
        if (control_is_fenced(task, i) && !broker->stats)
            continue;
        if (!is_down(task, i) || !task_host(task, i))
            return TASK_FAIL(task, "the store may be in use: %s", broker->why);
        const Process *stray = find_stray_broker(task, i);
        if (stray)
            return TASK_FAIL(task,
                             "the store may be in use: pid %" PRId64
                             " on the host of %s is another broker that uses it; stop that process",
                             stray->pid, broker->name);
    }
    return true;
}

bool check_store_unused(Task *task)
{
    return task_wait_at_most(task, is_store_unused, NULL, EVIDENCE_MAX_AGE) &&
           is_store_unused(task, NULL);
}

static bool run_store_unused_check(Task *task, void *unused)
{
    (void)unused;
    return check_store_unused(task);
}

void plan_store_unused_check(Task *task)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (control_is_fenced(task, i))
            plan_risk(task, TONE_CRITICAL, "fenced",
                      "%s is unreachable. You confirm that it cannot reach the store; amqtop "
                      "cannot check that",
                      task_broker_name(task, i));
    plan_step(task, (Step){"vacant", "Make sure that nobody holds the lock",
                           "A broker that opened the store now would find it partly changed.",
                           "on each host: read /proc/locks and each broker's /proc/PID/fd",
                           "No broker runs, and no process holds the lock.",
                           .run = run_store_unused_check});
}

/* Reporting */

static const char *note_key(Task *task, const char *kind, size_t broker)
{
    return arena_printf(task->arena, "%s:%s", kind, task_broker_name(task, broker));
}

WallTime control_stopped_at(Task *task, size_t broker)
{
    return procedure_get_number(task, note_key(task, "stopped", broker));
}

Tristate control_was_killed(Task *task, size_t broker)
{
    const char *note = procedure_get(task, note_key(task, "killed", broker));
    return note ? tristate(str_equal(note, "yes")) : TRI_UNKNOWN;
}

void control_set_stopped(Task *task, size_t broker)
{
    procedure_set_number(task, note_key(task, "stopped", broker), clock_wall());
}

void control_set_killed(Task *task, size_t broker, Tristate killed)
{
    const char *word = killed == YES ? "yes" : "no";
    procedure_set(task, note_key(task, "killed", broker), killed == TRI_UNKNOWN ? NULL : word);
}

void control_report_verdict(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    report_note(task, verdict_tone(snapshot->verdict), "pair", "%s: %s",
                verdict_name(snapshot->verdict), snapshot->reason);
}

static size_t broker_to_start(const Task *task)
{
    bool down[] = {task_broker(task, 0)->role == ROLE_DOWN,
                   task_broker(task, 1)->role == ROLE_DOWN};
    return down[0] ? 0 : down[1] ? 1 : NO_BROKER;
}

void control_report_next(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    const ProcedureMarker *unfinished = snapshot->markers.procedures.items;
    size_t down = broker_to_start(task);
    if (snapshot_needs_containment(snapshot)) {
        report_next(task, action_find("contain"), "Contain the split-brain");
    } else if (snapshot->markers.procedures.count) {
        report_next(task, NULL, "%s; %s", procedure_marker_describe(task->arena, unfinished),
                    unfinished->running ? "wait for it"
                                        : procedure_marker_advice(task->arena, unfinished));
    } else if (snapshot->contested == YES) {
        report_next(task, action_find("repair"), "Repair the store before any broker is started");
    } else if (down != NO_BROKER) {
        const char *name = task_broker_name(task, down);
        Request *start = report_next(
            task, action_find("start"), "The pair has no %s. Start %s once %s",
            broker_with_clients(&task->now) == NO_BROKER ? "active broker" : "standby", name,
            task_succeeded(task) ? "its host is ready for it" : "the cause is fixed");
        request_add_operand(task->arena, start, (Operand){name, NULL});
    } else if (snapshot->verdict != VERDICT_HEALTHY) {
        report_next(task, NULL, "Watch the pair until it is healthy: %s", snapshot->reason);
    }
}

void control_report(Task *task, size_t index)
{
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = &snapshot->brokers[index];
    const HoldMarker *hold = task_hold(task, index);
    control_report_next(task);
    control_report_verdict(task);
    if (hold && (hold->method || hold->survives_reboot == YES))
        report_note(task, TONE_WARNING, "hold",
                    "%s is held, and the hold %s. `amqtop start %s` releases it", broker->name,
                    hold_reboot_clause(hold->survives_reboot), broker->name);
    else if (hold)
        report_note(task, TONE_WARNING, "hold",
                    "%s is only marked as held, so a supervisor or a reboot can still start it. "
                    "`amqtop start %s` removes the mark",
                    broker->name, broker->name);
    json_put_text(&task->json, "verdict", verdict_name(snapshot->verdict));
    json_put_text(&task->json, "role", role_name(broker->role));
    json_put_flag(&task->json, "held", snapshot->markers.known ? tristate(hold) : TRI_UNKNOWN);
    json_put_flag(&task->json, "killed", control_was_killed(task, index));
}

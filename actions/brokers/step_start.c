#include "actions/brokers/step_start.h"

#include <inttypes.h>
#include <math.h>

#include "actions/brokers/service.h"
#include "actions/brokers/step_hold.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

enum {
    APPEAR_PATIENCE = 20 * SECOND, /* for a process, once the command has ended */
    STEP_PATIENCE = 3 * MINUTE,    /* for anything but a recovery that advances */
    EXIT_PATIENCE = MINUTE,        /* for a process that is still on its way out */
    UNSEEN_PATIENCE = 20 * SECOND, /* for a link to come back */
    PROOF_PATIENCE = MINUTE,       /* for a standby to show that it waits */
    JOLOKIA_PATIENCE = 15 * SECOND,
    UNIT_PATIENCE = 5 * SECOND, /* for the state of its unit to be read again */
};

typedef struct {
    ServiceCommand order;
    Role wanted;

    RemoteExec *exec;
    WallTime since; /* by the host's clock: what its log says of an earlier time is old news */
    Number pid;     /* 0 until it is seen */
    Millis commanded_at, advanced_at, seen_at, failed_at;
    Millis unproved_since; /* 0 unless it is taken for a standby only because it holds nothing */
    bool was_split;
    bool failed;
    bool seen_gone; /* at the last look */
} Starting;

static const Broker *broker_of(const Task *task, const Starting *starting)
{
    return task_broker(task, starting->order.broker);
}

static bool has_left(Task *task, void *starting)
{
    return broker_of(task, starting)->role != ROLE_STOPPING;
}

static bool launch(Task *task, Starting *starting)
{
    size_t index = starting->order.broker;
    if (!task_wait_until(task, has_left, starting, EXIT_PATIENCE) ||
        !task_require_host(task, index))
        return false;
    const ProcessTable *table = task_host(task, index);
    const Broker *broker = broker_of(task, starting);
    starting->was_split = task->now.snapshot->verdict == VERDICT_SPLIT_BRAIN;
    starting->commanded_at = starting->advanced_at = starting->seen_at = clock_now();
    starting->since = table->own ? table->own->id->started_at : table->clock;
    if (table->own) {
        step_note(task, TONE_PLAIN, "It already runs, as pid %" PRId64, table->own->pid);
        return true;
    }
    if (broker->role != ROLE_DOWN)
        return TASK_FAIL(task, "%s was not started, since it may be running: %s", broker->name,
                         broker->why);
    if (!service_update_command(task, VERB_START, &starting->order))
        return false;
    starting->exec = script_start(task, service_call(task, &starting->order));
    return starting->exec;
}

/* Each of these gives false, with the task's error set, if the start has failed. */

static bool command_is_fine(Task *task, Starting *starting)
{
    if (!starting->exec)
        return true;
    if (!remote_exec_await(starting->exec, deadline_in(0, NULL)))
        starting->commanded_at = clock_now();
    return remote_exec_status(starting->exec) <= 0 ||
           remote_exec_finish(starting->exec, deadline_in(0, NULL), &task->error) ||
           TASK_FAIL(task, "%s did not start: `%s` failed (%s)", broker_of(task, starting)->name,
                     redact(task->arena, starting->order.command), task->error.text);
}

static bool log_is_fine(Task *task, const Starting *starting)
{
    const Broker *broker = broker_of(task, starting);
    const Diagnosis *diagnosis = broker->diagnosis;
    if (!diagnosis || diagnosis->attempts <= 0 || !known(diagnosis->at) ||
        diagnosis->at < starting->since)
        return true;
    if (diagnosis->quote)
        step_note(task, TONE_CRITICAL, "Its log: %s", diagnosis->quote);
    return TASK_FAIL(task, "%s %s%s", broker->name, diagnosis->summary,
                     diagnosis->crash_loop ? "; it is in a crash loop" : "");
}

static bool process_is_fine(Task *task, Starting *starting, const Process *own)
{
    const Broker *broker = broker_of(task, starting);
    if (own && !starting->pid)
        starting->pid = own->pid;
    if (starting->pid && own && own->pid != starting->pid)
        return TASK_FAIL(task,
                         "%s exited, and was restarted as pid %" PRId64 ": a crash loop; "
                         "see its log",
                         broker->name, own->pid);
    /* This look may have read its log before its last words, which the next will have. */
    bool gone = starting->pid && broker->role == ROLE_DOWN, was_gone = starting->seen_gone;
    starting->seen_gone = gone;
    if (gone && was_gone)
        return TASK_FAIL(task, "%s exited again: %s", broker->name,
                         broker->diagnosis ? broker->diagnosis->summary : "see its log");
    const SystemdUnit *unit = broker->unit;
    bool has_given_up = starting->order.by == BY_UNIT && unit && !own &&
                        unit->read_at > starting->commanded_at && str_equal(unit->state, "failed");
    return starting->pid ||
           (!has_given_up && clock_now() - starting->commanded_at <
                                 task_host_limit(task, starting->order.broker, APPEAR_PATIENCE)) ||
           TASK_FAIL(task, "%s did not start: `%s` ended, and no broker is seen", broker->name,
                     redact(task->arena, starting->order.command));
}

static bool pair_is_fine(Task *task, const Starting *starting)
{
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = broker_of(task, starting);
    const Broker *peer = &snapshot->brokers[pair_peer(starting->order.broker)];
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN && !starting->was_split)
        return TASK_FAIL(task, "this has made a split-brain: %s. Run amqtop contain now",
                         snapshot->reason);
    if (broker->recovery && broker->recovery->state == RECOVERY_STALLED)
        return TASK_FAIL(task, "%s; it still runs", broker->why);
    if (starting->wanted == ROLE_STANDBY && broker->role == ROLE_ACTIVE)
        return TASK_FAIL(task, "%s was to wait, but serves, and %s", broker->name, peer->why);
    if (starting->wanted == ROLE_ACTIVE && broker->role == ROLE_STANDBY && peer->has_store_open)
        return TASK_FAIL(task, "%s was to serve, but waits, since %s", broker->name, peer->why);
    return true;
}

static bool is_patient(Task *task, const Starting *starting)
{
    const char *why = broker_of(task, starting)->why;
    if (clock_now() - starting->seen_at >
        task_host_limit(task, starting->order.broker, UNSEEN_PATIENCE))
        return FAIL(&task->error, ERROR_UNCERTAIN, "it may or may not have started: %s", why);
    Millis patience = task_host_limit(task, starting->order.broker, STEP_PATIENCE);
    return clock_now() - starting->advanced_at < patience ||
           TASK_FAIL(task, "gave up waiting after %s: %s",
                     format_duration(task->arena, (double)patience), why);
}

bool show_start_progress(Task *task, const Broker *broker)
{
    const Recovery *recovery = broker->recovery;
    step_status(task, "%s", broker->why);
    if (!recovery || recovery->state != RECOVERY_ADVANCING)
        return false;
    if (!isnan(recovery->percent) && known(recovery->bytes_done))
        step_progress(task, recovery->bytes_done, recovery->bytes_total, "bytes");
    return true;
}

/* A JVM that is slow to start logs nothing and holds nothing, as a silent standby does. */
static bool may_still_be_starting(const Task *task, Starting *starting)
{
    const Broker *broker = broker_of(task, starting);
    if (broker->role != ROLE_STANDBY || broker->waits == YES) {
        starting->unproved_since = 0;
        return false;
    }
    if (!starting->unproved_since)
        starting->unproved_since = clock_now();
    return clock_now() - starting->unproved_since < PROOF_PATIENCE;
}

/* With the lock free, a standby is about to take it. */
static bool has_arrived(const Task *task, const Starting *starting)
{
    Role role = broker_of(task, starting)->role;
    const Broker *peer = task_broker(task, pair_peer(starting->order.broker));
    if (role == ROLE_STANDBY && starting->wanted == ROLE_UNKNOWN)
        return peer->has_store_open || peer->role == ROLE_UNKNOWN;
    return role == (starting->wanted == ROLE_UNKNOWN ? ROLE_ACTIVE : starting->wanted);
}

static bool has_ended(Task *task, void *argument)
{
    Starting *starting = argument;
    const ProcessTable *table = task_host(task, starting->order.broker);
    if (show_start_progress(task, broker_of(task, starting)))
        starting->advanced_at = clock_now();
    if (table)
        starting->seen_at = clock_now();
    starting->failed = !pair_is_fine(task, starting);
    if (!starting->failed && !may_still_be_starting(task, starting) && has_arrived(task, starting))
        return true;
    starting->failed = starting->failed || !log_is_fine(task, starting) ||
                       (table && !table->own && !command_is_fine(task, starting)) ||
                       (table && !process_is_fine(task, starting, table->own)) ||
                       !is_patient(task, starting);
    return starting->failed;
}

/* Between opening its port and answering, Jolokia makes the broker look hung. */
static bool has_jolokia(Task *task, void *argument)
{
    const Broker *broker = task_broker(task, *(size_t *)argument);
    return (broker->role != ROLE_ACTIVE && broker->role != ROLE_HUNG) ||
           (broker->stats && broker->stats->active_since);
}

/* A stock Jolokia opens a little after its broker serves. That it never does is no failure. */
static bool await_jolokia(Task *task, size_t broker)
{
    step_status(task, "Waiting for its Jolokia");
    return !task->pair->brokers[broker].jolokia ||
           task_wait_at_most(task, has_jolokia, &broker,
                             task_host_limit(task, broker, JOLOKIA_PATIENCE));
}

static bool runs_as_owner(Task *task, const Starting *starting, const char *owner)
{
    const ProcessTable *table = task_host(task, starting->order.broker);
    if (!starting->exec || !table || !table->own || table->own->id->uid != 0 || !owner ||
        str_equal(owner, "root"))
        return true;
    return TASK_FAIL(task,
                     "%s runs as root, not as %s, and will leave files that %s cannot write. "
                     "Stop it, and have `start` change user",
                     broker_of(task, starting)->name, owner, owner);
}

static bool has_fresh_unit(Task *task, void *argument)
{
    const Starting *starting = argument;
    const SystemdUnit *unit = broker_of(task, starting)->unit;
    return !unit || unit->read_at > starting->failed_at;
}

/* A JVM that fails early logs nothing, and its unit is then all that tells of it. */
static void add_unit_to_error(Task *task, Starting *starting)
{
    Error error = task->error;
    starting->failed_at = clock_now();
    task_wait_at_most(task, has_fresh_unit, starting, UNIT_PATIENCE);
    const SystemdUnit *unit = broker_of(task, starting)->unit;
    task->error = error;
    if (unit)
        error_set(&task->error, error.kind, "%s. %s; see `journalctl -u %s`", error.text,
                  unit_describe(task->arena, unit), unit->name);
}

static bool start(Task *task, void *argument)
{
    Starting *starting = argument;
    size_t index = starting->order.broker;
    const char *owner = script_owner_name(task, index);
    bool started = launch(task, starting) &&
                   task_wait_until(task, has_ended, starting, INT64_MAX) && !starting->failed &&
                   runs_as_owner(task, starting, owner);
    remote_exec_free(starting->exec);
    starting->exec = NULL;
    if (task->error.kind == ERROR_CANCELLED)
        error_set(&task->error, ERROR_CANCELLED, "cancelled; %s", broker_of(task, starting)->why);
    if (starting->failed && starting->order.by != BY_SCRIPT)
        add_unit_to_error(task, starting);
    if (!started)
        return false;
    step_note(task, TONE_GOOD, "%s", broker_of(task, starting)->why);
    return starting->wanted != ROLE_ACTIVE || await_jolokia(task, index);
}

bool make_start_step(Task *task, size_t broker, Role wanted, Step *step)
{
    static const char *const CHECKS[] = {
        [ROLE_UNKNOWN] = "It serves, or waits for the lock that the other holds.",
        [ROLE_ACTIVE] = "It opens the store, and serves.",
        [ROLE_STANDBY] = "It waits for the lock.",
    };
    Starting *starting = ARENA_NEW(task->arena, Starting);
    starting->wanted = wanted;
    if (!service_find_command(task, broker, VERB_START, &starting->order))
        return false;
    const char *name = task_broker_name(task, broker);
    if (starting->order.by == BY_COMMAND_LINE)
        plan_note(task, TONE_WARNING, "start",
                  "%s was started by no unit or script, so its last command line is run, with "
                  "only those environment variables that the command shows",
                  name);
    *step = (Step){
        arena_printf(task->arena, "start:%s", name),
        arena_printf(task->arena, "Start %s%s", name, wanted == ROLE_STANDBY ? " as standby" : ""),
        "It is detached from this SSH session, and outlives it.",
        service_show(task, &starting->order, starting->order.command),
        CHECKS[wanted],
        start,
        starting};
    return true;
}

bool plan_broker_start(Task *task, size_t broker, Role wanted)
{
    if (control_is_fenced(task, broker))
        return true;
    Step step;
    if (!plan_broker_release(task, broker) || !make_start_step(task, broker, wanted, &step))
        return false;
    plan_step(task, step);
    /* It may have died since an earlier run started it, and the steps that follow need it. */
    if (task_broker(task, broker)->role == ROLE_DOWN && !task_hold(task, broker))
        procedure_repeat(task, step.id);
    return true;
}

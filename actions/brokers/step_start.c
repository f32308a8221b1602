#include "actions/brokers/step_start.h"

#include <inttypes.h>
#include <math.h>

#include "actions/brokers/service.h"
#include "actions/brokers/step_hold.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "probes/base/format.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

enum {
    APPEAR_TIMEOUT = 20 * SECOND, /* for a process to appear, once the command has ended */
    START_TIMEOUT = 3 * MINUTE,   /* for the whole start, restarted whenever a recovery advances */
    EXIT_TIMEOUT = MINUTE,        /* for a previous process that is still shutting down */
    RECONNECT_TIMEOUT = 20 * SECOND, /* for an unreachable host to come back */
    STANDBY_TIMEOUT = MINUTE,        /* for proof that a standby waits for the lock */
    JOLOKIA_TIMEOUT = 15 * SECOND,
    UNIT_TIMEOUT = 5 * SECOND, /* for the unit's state to be read again */
};

typedef struct {
    ServiceCommand service;
    Role wanted;

    RemoteExec *exec;
    WallTime since; /* Log lines before this time, by the host's clock, belong to earlier starts. */
    Number pid;     /* 0 until the process appears */
    Millis commanded_at, advanced_at, reachable_at, failed_at;
    /* When the broker first looked like a standby without proof that it waits; or 0. */
    Millis unproved_since;
    bool was_split;
    bool failed;
    bool was_gone_before; /* The process was gone at the previous poll. */
} BrokerStart;

static const Broker *broker_of(const Task *task, const BrokerStart *starting)
{
    return task_broker(task, starting->service.broker);
}

static bool has_finished_stopping(Task *task, void *starting)
{
    return broker_of(task, starting)->role != ROLE_STOPPING;
}

static bool launch(Task *task, BrokerStart *starting)
{
    size_t index = starting->service.broker;
    if (!task_wait_until(task, has_finished_stopping, starting, EXIT_TIMEOUT) ||
        !(task_host_is_gone(task, index) || task_require_host(task, index)))
        return false;
    const ProcessTable *table = task_host(task, index);
    const Broker *broker = broker_of(task, starting);
    starting->was_split = task->now.snapshot->verdict == VERDICT_SPLIT_BRAIN;
    starting->commanded_at = starting->advanced_at = starting->reachable_at = clock_now();
    starting->since = !table       ? clock_wall()
                      : table->own ? table->own->id->started_at
                                   : table->clock;
    if (table && table->own) {
        step_note(task, TONE_PLAIN, "The broker is already running, as pid %" PRId64,
                  table->own->pid);
        return true;
    }
    if (broker->role != ROLE_DOWN)
        return TASK_FAIL(task, "%s was not started, because it may be running: %s", broker->name,
                         broker->why);
    if (!service_update_command(task, VERB_START, &starting->service))
        return false;
    starting->exec = script_start(task, service_call(task, &starting->service));
    return starting->exec;
}

/* Each check_*() function returns false, and sets the task's error, if the start has failed. */

static bool check_command(Task *task, BrokerStart *starting)
{
    if (!starting->exec)
        return true;
    if (!remote_exec_await(starting->exec, deadline_in(0, NULL)))
        starting->commanded_at = clock_now();
    return remote_exec_status(starting->exec) <= 0 ||
           remote_exec_finish(starting->exec, deadline_in(0, NULL), &task->error) ||
           error_wrap(&task->error, "%s did not start: `%s` failed (%s)",
                      broker_of(task, starting)->name,
                      redact(task->arena, starting->service.command), task->error.text);
}

static bool check_log(Task *task, const BrokerStart *starting)
{
    const Broker *broker = broker_of(task, starting);
    const Diagnosis *diagnosis = broker->diagnosis;
    if (!diagnosis || diagnosis->attempts <= 0 || !known(diagnosis->at) ||
        diagnosis->at < starting->since)
        return true;
    if (diagnosis->quote)
        step_note(task, TONE_CRITICAL, "The broker's log: %s", diagnosis->quote);
    return TASK_FAIL(task, "%s %s%s", broker->name, diagnosis->summary,
                     diagnosis->crash_loop ? "; it is in a crash loop" : "");
}

static bool check_process(Task *task, BrokerStart *starting, const Process *own)
{
    const Broker *broker = broker_of(task, starting);
    if (own && !starting->pid)
        starting->pid = own->pid;
    if (starting->pid && own && own->pid != starting->pid)
        return TASK_FAIL(task,
                         "%s exited, and was restarted as pid %" PRId64 ": a crash loop; "
                         "see its log",
                         broker->name, own->pid);
    /* This poll may have read the log before the broker's last lines, so wait for one more poll. */
    bool gone = starting->pid && broker->role == ROLE_DOWN, was_gone = starting->was_gone_before;
    starting->was_gone_before = gone;
    if (gone && was_gone)
        return TASK_FAIL(task, "%s exited again: %s", broker->name,
                         broker->diagnosis ? broker->diagnosis->summary : "see its log");
    const SystemdUnit *unit = broker->unit;
    bool has_given_up = starting->service.by == BY_UNIT && unit && !own &&
                        unit->read_at > starting->commanded_at && str_equal(unit->state, "failed");
    return starting->pid ||
           (!has_given_up && clock_now() - starting->commanded_at <
                                 task_host_limit(task, starting->service.broker, APPEAR_TIMEOUT)) ||
           TASK_FAIL(task, "%s did not start: `%s` ended, but no broker process appeared",
                     broker->name, redact(task->arena, starting->service.command));
}

static bool check_pair(Task *task, const BrokerStart *starting)
{
    const Snapshot *snapshot = task->now.snapshot;
    const Broker *broker = broker_of(task, starting);
    const Broker *peer = snapshot_peer(snapshot, starting->service.broker);
    if (snapshot->peer_sign && (broker->waits == YES || snapshot->verdict == VERDICT_SPLIT_BRAIN))
        return TASK_FAIL(task, "%s", snapshot->reason);
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN && !starting->was_split)
        return TASK_FAIL(task, "this start has caused a split-brain: %s. Run amqtop contain now",
                         snapshot->reason);
    if (broker->recovery && broker->recovery->state == RECOVERY_STALLED)
        return TASK_FAIL(task, "%s; the broker is still running", broker->why);
    if (starting->wanted == ROLE_STANDBY && broker->role == ROLE_ACTIVE)
        return TASK_FAIL(task, "%s should have become the standby, but is active, and %s",
                         broker->name, peer->why);
    if (starting->wanted == ROLE_ACTIVE && broker->role == ROLE_STANDBY && peer &&
        peer->has_store_open)
        return TASK_FAIL(task, "%s should have become active, but waits for the lock, because %s",
                         broker->name, peer->why);
    return true;
}

static bool check_timeouts(Task *task, const BrokerStart *starting)
{
    const char *why = broker_of(task, starting)->why;
    if (clock_now() - starting->reachable_at >
        task_host_limit(task, starting->service.broker, RECONNECT_TIMEOUT))
        return FAIL(&task->error, ERROR_UNCERTAIN, "the broker may or may not have started: %s",
                    why);
    Millis timeout = task_host_limit(task, starting->service.broker, START_TIMEOUT);
    return clock_now() - starting->advanced_at < timeout ||
           TASK_FAIL(task, "gave up waiting after %s: %s",
                     format_duration(task->arena, (double)timeout), why);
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

/* A JVM that is slow to start logs nothing and holds no lock, and so looks like a standby. */
static bool may_still_be_starting(const Task *task, BrokerStart *starting)
{
    const Broker *broker = broker_of(task, starting);
    if (broker->role != ROLE_STANDBY || broker->waits == YES) {
        starting->unproved_since = 0;
        return false;
    }
    if (!starting->unproved_since)
        starting->unproved_since = clock_now();
    return clock_now() - starting->unproved_since < STANDBY_TIMEOUT;
}

/* If the lock is free, a standby is about to take it, so its role is not final. */
static bool has_wanted_role(const Task *task, const BrokerStart *starting)
{
    Role role = broker_of(task, starting)->role;
    const Broker *peer = snapshot_peer(task->now.snapshot, starting->service.broker);
    if (role == ROLE_STANDBY && starting->wanted == ROLE_UNKNOWN)
        return peer && (peer->has_store_open || peer->role == ROLE_UNKNOWN);
    return role == (starting->wanted == ROLE_UNKNOWN ? ROLE_ACTIVE : starting->wanted);
}

static bool start_is_decided(Task *task, void *argument)
{
    BrokerStart *starting = argument;
    const ProcessTable *table = task_host(task, starting->service.broker);
    if (show_start_progress(task, broker_of(task, starting)))
        starting->advanced_at = clock_now();
    /* A container takes no shell until it has started, which START_TIMEOUT limits. */
    bool is_outside = starting->service.as == AS_OUTSIDE;
    bool has_exited = starting->pid && task_host_is_gone(task, starting->service.broker);
    if (table || is_outside)
        starting->reachable_at = clock_now();
    starting->failed = !check_pair(task, starting);
    if (!starting->failed && !may_still_be_starting(task, starting) &&
        has_wanted_role(task, starting))
        return true;
    starting->failed =
        starting->failed || !check_log(task, starting) ||
        ((table ? !table->own : is_outside) && !check_command(task, starting)) ||
        ((table || has_exited) && !check_process(task, starting, table ? table->own : NULL)) ||
        !check_timeouts(task, starting);
    return starting->failed;
}

/* While Jolokia has opened its port but does not answer yet, the broker looks hung. */
static bool has_jolokia(Task *task, void *argument)
{
    const Broker *broker = task_broker(task, *(size_t *)argument);
    return (broker->role != ROLE_ACTIVE && broker->role != ROLE_HUNG) ||
           (broker->stats && broker->stats->active_since);
}

/* By default, Jolokia starts a little after the broker. It is no failure if it never does. */
static bool await_jolokia(Task *task, size_t broker)
{
    step_status(task, "Waiting for the broker's Jolokia");
    return !task->pair->brokers[broker].jolokia ||
           task_wait_at_most(task, has_jolokia, &broker,
                             task_host_limit(task, broker, JOLOKIA_TIMEOUT));
}

static bool runs_as_owner(Task *task, const BrokerStart *starting, const char *owner)
{
    const ProcessTable *table = task_host(task, starting->service.broker);
    if (!starting->exec || !table || !table->own || table->own->id->uid != 0 || !owner ||
        str_equal(owner, "root"))
        return true;
    return TASK_FAIL(task,
                     "%s runs as root, not as %s, and will leave files that %s cannot write. Stop "
                     "it, and make the `start` command switch to that user",
                     broker_of(task, starting)->name, owner, owner);
}

static bool has_fresh_unit(Task *task, void *argument)
{
    const BrokerStart *starting = argument;
    const SystemdUnit *unit = broker_of(task, starting)->unit;
    return !unit || unit->read_at > starting->failed_at;
}

/* A JVM that fails early logs nothing, and then only its systemd unit reports the failure. */
static void add_unit_to_error(Task *task, BrokerStart *starting)
{
    Error error = task->error;
    starting->failed_at = clock_now();
    task_wait_at_most(task, has_fresh_unit, starting, UNIT_TIMEOUT);
    const SystemdUnit *unit = broker_of(task, starting)->unit;
    task->error = error;
    if (unit)
        error_set(&task->error, error.kind, "%s. %s; see `journalctl -u %s`", error.text,
                  unit_describe(task->arena, unit), unit->name);
}

static bool start(Task *task, void *argument)
{
    BrokerStart *starting = argument;
    size_t index = starting->service.broker;
    const char *owner = script_owner_name(task, index);
    bool started = launch(task, starting) &&
                   task_wait_until(task, start_is_decided, starting, INT64_MAX) &&
                   !starting->failed && runs_as_owner(task, starting, owner);
    remote_exec_free(starting->exec);
    starting->exec = NULL;
    if (task->error.kind == ERROR_CANCELLED)
        error_set(&task->error, ERROR_CANCELLED, "cancelled; %s", broker_of(task, starting)->why);
    if (starting->failed && starting->service.by != BY_SCRIPT)
        add_unit_to_error(task, starting);
    if (!started)
        return false;
    step_note(task, TONE_GOOD, "%s", broker_of(task, starting)->why);
    /* If no container ran, the release could not reach the hold's marker file. */
    if (starting->service.as == AS_OUTSIDE && task_hold(task, index) &&
        !shared_state_clear_hold(task, index))
        return false;
    return starting->wanted != ROLE_ACTIVE || await_jolokia(task, index);
}

bool make_start_step(Task *task, size_t broker, Role wanted, Step *step)
{
    static const char *const CHECKS[] = {
        [ROLE_UNKNOWN] = "The broker is active, or waits for the lock that the other broker holds.",
        [ROLE_ACTIVE] = "The broker opens the store and accepts clients.",
        [ROLE_STANDBY] = "The broker waits for the lock.",
    };
    BrokerStart *starting = ARENA_NEW(task->arena, BrokerStart);
    starting->wanted = wanted;
    if (!service_find_command(task, broker, VERB_START, &starting->service))
        return false;
    const char *name = task_broker_name(task, broker);
    if (starting->service.by == BY_COMMAND_LINE)
        plan_note(task, TONE_WARNING, "start",
                  "%s was not started by a unit or a script, so its last command line is run, with "
                  "only those environment variables that the command shows",
                  name);
    if (task_host_is_gone(task, broker))
        plan_note(task, TONE_WARNING, "start",
                  "The container of %s is down, so its settings and its view of the store cannot "
                  "be checked before it starts",
                  name);
    *step = (Step){
        arena_printf(task->arena, "start:%s", name),
        arena_printf(task->arena, "Start %s%s", name, wanted == ROLE_STANDBY ? " as standby" : ""),
        "The broker is detached from amqtop's shell, and keeps running after that ends.",
        service_show(task, &starting->service, starting->service.command),
        CHECKS[task->pair->single ? ROLE_ACTIVE : wanted],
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
    /* The broker may have died since an earlier run started it, and the next steps need it. */
    if (task_broker(task, broker)->role == ROLE_DOWN && !task_hold(task, broker))
        procedure_repeat(task, step.id);
    return true;
}

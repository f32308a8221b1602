#include "actions/brokers/control.h"

#include <inttypes.h>
#include <sys/param.h>

#include "actions/brokers/service.h"
#include "actions/common/procedure.h"
#include "actions/common/script.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/roles/peer_signs.h"

/* Guards */

static bool reaches_a_host(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_host_is_known(task, i))
            return true;
    return task_require_host(task, 0);
}

static const Process *process_in_container(const Task *task, size_t broker)
{
    const ProcessTable *host = task_host(task, broker);
    return host && task->pair->brokers[broker].link == LINK_COMMAND ? host->own : NULL;
}

static bool no_broker_is_process_1(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (process_in_container(task, i) && process_in_container(task, i)->pid == 1)
            return TASK_FAIL(task,
                             "%s is process 1 of its container, so the store cannot be reached "
                             "through that once the broker has stopped; " USE_CONTAINERS_HOST,
                             task_broker_name(task, i));
    return true;
}

/* A procedure that lost its containers half-way could neither go on nor roll back. */
static bool hosts_outlive_brokers(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (process_in_container(task, i))
            return TASK_FAIL(
                task,
                "the store is reached through the container of %s, which must keep "
                "running while the broker is stopped. If `stop` ends it, " USE_CONTAINERS_HOST,
                task_broker_name(task, i));
    return true;
}

static bool can_control(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        ServiceCommand service;
        if (task_host_is_known(task, i) && !(service_find_command(task, i, VERB_STOP, &service) &&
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
    if (fenced && task_broker_named(task, fenced) == NO_BROKER)
        return false;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (!is_reachable_or_fenced(task, i))
            return false;
    return true;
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
    for (size_t i = 0; i < BROKER_COUNT(now); i++)
        if (!is_unchanged(&before->brokers[i], &now->brokers[i]))
            return TASK_FAIL(
                task, "the %s has changed since the plan was made: %s. Run the command again",
                now->single ? "broker" : "pair", now->reason);
    return true;
}

static bool start_keeps_messages(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_installation(task, i)->xml.deletes_all == YES)
            return TASK_FAIL(task,
                             "starting %s would empty the store; remove deleteAllMessagesOnStartup "
                             "from its activemq.xml",
                             task_broker_name(task, i));
    return true;
}

static bool has_no_peer(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    return !snapshot->peer_sign || TASK_FAIL(task, "%s", snapshot->reason);
}

const Guard GUARD_NO_PEER = {"peer", GUARD_STATE, has_no_peer, true};
const Guard GUARD_SSH = {"ssh", GUARD_ABILITY, reaches_a_host, false};
const Guard GUARD_NOT_PROCESS_1 = {"container", GUARD_ABILITY, no_broker_is_process_1, false};
const Guard GUARD_CONTAINER = {"container", GUARD_STATE, hosts_outlive_brokers, true};
const Guard GUARD_CONTROL = {"control", GUARD_ABILITY, can_control, false};
const Guard GUARD_FENCED = {"fenced", GUARD_STATE, are_reachable_or_fenced, false};
const Guard GUARD_DELETES_ALL = {"deletes-all", GUARD_STATE, start_keeps_messages, false};
const Guard GUARD_SAME_PROCESSES = {"same-processes", GUARD_PLAN, are_unchanged, false};

/* Checking that brokers are down */

enum {
    SETTLE_TIMEOUT = 10 * SECOND,
    CHECKPOINT_WITHIN = 7 * SECOND, /* even an idle broker writes its index every 5 s */
};

#define NOTE_LOCK "lock"

static const char STORE_TIMES_TEXT[] = {
#include "actions/brokers/store_times.sh.inc"
};
static const Script STORE_TIMES = {"store_times", STORE_TIMES_TEXT, 4096};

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

static const char *lock_content(const PairState *state)
{
    return state->observed->store ? state->observed->store->content_stamp : NULL;
}

static bool was_active(const Task *task)
{
    return task->planned.snapshot->brokers->role == ROLE_ACTIVE;
}

/* This needs no log and no clock: a broker that is active, or is down, does not take its lock. */
static bool has_lock_changed(const Task *task)
{
    const char *before =
        was_active(task) ? lock_content(&task->planned) : procedure_get(task, NOTE_LOCK);
    const char *now = lock_content(&task->now);
    return task->pair->single && before && now && !task->now.observed->store->ignores_lock &&
           !str_equal(before, now);
}

/* The operator may have overridden the sign that the plan showed, but not a later one. */
static bool has_new_peer_sign(Task *task, void *unused)
{
    (void)unused;
    const char *sign = task->now.snapshot->peer_sign;
    return has_lock_changed(task) || (sign && !str_equal(sign, task->planned.snapshot->peer_sign));
}

static bool is_store_unused(Task *task, void *unused)
{
    if (has_new_peer_sign(task, unused))
        return TASK_FAIL(
            task, "the store may be in use: %s",
            task->now.snapshot->peer_sign
                ? task->now.snapshot->reason
                : "the lock has been taken since the plan was made, so the broker " ASK_FOR_PEER);
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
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

/* Why a broker that amqtop does not know may use a single broker's store; or NULL. */
static const char *why_store_may_be_shared(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    if (!snapshot->single)
        return NULL;
    const Filesystem *mount = &snapshot->brokers[0].filesystem;
    if (!filesystem_is_private(mount))
        return arena_printf(task->arena, "The store is on %s, which other hosts may mount",
                            mount->type ? mount->type : "an unknown filesystem");
    BrokerFacts facts =
        broker_facts_new(task->arena, snapshot, task->pair->brokers, task->now.observed);
    const char *sign = peer_sign_earlier(&facts, &snapshot->markers);
    return sign
               ? arena_printf(task->arena, "%s may have a peer, since %s", facts.config->name, sign)
               : NULL;
}

/* A standby that nobody has named shows only when it next tries the lock. It most likely has the
 * same settings as this broker. */
static bool await_unnamed_standby(Task *task, Millis at_least)
{
    Millis interval = locking_interval(&task_installation(task, 0)->xml.locking);
    step_status(task, "Checking that no other broker takes the lock");
    return task_wait_at_most(task, has_new_peer_sign, NULL, MAX(interval + SECOND, at_least));
}

static const char *read_store_times(Task *task)
{
    Strings store = ARGUMENTS(observed_store(task->now.observed));
    return script_run(task, (ScriptCall){0, &STORE_TIMES, store, .read_only = true});
}

/* If the broker did not have the lock, another may have had it all along, on another host or in
 * another container. Only its writes show that one. */
static bool check_no_unnamed_writer(Task *task)
{
    if (!check_store_unused(task))
        return false;
    const StoreSample *store = task->now.observed->store;
    procedure_set(task, NOTE_LOCK,
                  store && store->lock_exists == NO ? "none" : lock_content(&task->now));
    const char *before = read_store_times(task);
    if (!before || !await_unnamed_standby(task, CHECKPOINT_WITHIN))
        return false;
    const char *after = read_store_times(task);
    return after && (str_equal(before, after) ||
                     TASK_FAIL(task, "the store is in use: its files have just changed, so the "
                                     "broker " ASK_FOR_PEER));
}

static bool run_store_unused_check(Task *task, void *may_be_shared)
{
    if (task->pair->single && !was_active(task))
        return check_no_unnamed_writer(task) && check_store_unused(task);
    return (!*(bool *)may_be_shared || await_unnamed_standby(task, 0)) && check_store_unused(task);
}

void plan_store_unused_check(Task *task)
{
    const char *why = why_store_may_be_shared(task);
    bool *may_be_shared = ARENA_NEW(task->arena, bool);
    *may_be_shared = why;
    procedure_set(task, NOTE_LOCK, NULL); /* The broker may have run since an earlier run. */
    if (why)
        task_confirm(task, "--no-peer", "no-peer", "confirm that no other broker uses the store",
                     arena_printf(task->arena,
                                  "%s. amqtop cannot see a broker on another host, and one that "
                                  "opens the store meanwhile would lose messages",
                                  why));
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (control_is_fenced(task, i))
            plan_risk(task, TONE_CRITICAL, "fenced",
                      "%s is unreachable. You confirm that it cannot reach the store; amqtop "
                      "cannot check that",
                      task_broker_name(task, i));
    plan_step(task, (Step){"vacant", "Make sure that nobody holds the lock",
                           "A broker that opened the store now would find it partly changed.",
                           "on each host: read /proc/locks and each broker's /proc/PID/fd",
                           "No broker runs, and no process holds the lock.", run_store_unused_check,
                           may_be_shared});
}

/* Reporting */

const char *control_all_brokers(const Task *task)
{
    return task->pair->single ? task_broker_name(task, 0) : "both brokers";
}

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
    report_note(task, verdict_tone(snapshot->verdict), snapshot->single ? "verdict" : "pair",
                "%s: %s", verdict_name(snapshot->verdict), snapshot->reason);
}

static size_t broker_to_start(const Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_broker(task, i)->role == ROLE_DOWN)
            return i;
    return NO_BROKER;
}

void control_report_next(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    const ProcedureMarker *unfinished = snapshot->markers.procedures.items;
    size_t down = broker_to_start(task);
    if (snapshot->peer_sign) {
        report_next(task, NULL, "%s", snapshot->reason);
    } else if (snapshot_needs_containment(snapshot)) {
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
            task, action_find("start"), "%s. Start %s once %s",
            snapshot->single                               ? "Clients have no broker"
            : broker_with_clients(&task->now) == NO_BROKER ? "The pair has no active broker"
                                                           : "The pair has no standby",
            name, task_succeeded(task) ? "its host is ready for it" : "the cause is fixed");
        request_add_operand(task->arena, start, (Operand){name, NULL});
    } else if (!verdict_is_good(snapshot->verdict)) {
        report_next(task, NULL, "Watch the %s: %s",
                    snapshot->single ? "broker until its verdict is single"
                                     : "pair until it is healthy",
                    snapshot->reason);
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

/* The guard and the plan of `contain`, and the steps that mark the store and verify the result. */
#include "actions/contain/contain.h"

#include "actions/brokers/control.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_stop.h"
#include "actions/common/broker_config.h"
#include "actions/common/procedure.h"
#include "actions/common/script.h"
#include "actions/common/shared_state.h"
#include "actions/contain/contain_counters.h"
#include "actions/contain/contain_report.h"
#include "actions/contain/contain_save.h"
#include "actions/contain/contain_sides.h"
#include "probes/base/str.h"

enum {
    LOSER_EXPORT_TIMEOUT = 10 * SECOND,
    SURVIVOR_EXPORT_TIMEOUT = MINUTE,
    MAX_SECONDS = 3600,
    STEADY_FOR = SECOND,
    RETURN_TIMEOUT = 2 * MINUTE, /* for a survivor that has closed the store to be active again */
    MAX_RESTARTS = 3,
};

static bool parse(Task *task)
{
    ContainState *state = task->state;
    Millis *loser = &state->loser.export_timeout, *survivor = &state->survivor.export_timeout;
    if (!request_has(task->request, "--no-backup")) {
        *loser = LOSER_EXPORT_TIMEOUT;
        *survivor = SURVIVOR_EXPORT_TIMEOUT;
    }
    return task_parse_seconds(task, "--loser-seconds", 0, MAX_SECONDS, loser) &&
           task_parse_seconds(task, "--survivor-seconds", 0, MAX_SECONDS, survivor);
}

/* Returns how to fence a broker whose host is unreachable, and the command to run afterwards. */
static const char *how_to_fence(Task *task, size_t broker)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    const char *name = str_readable_word(task->arena, config->name);
    return arena_printf(task->arena,
                        "fence %s by hand: power off its host%s%s, or disconnect the host from the "
                        "store's file server, or end the broker there and keep it from restarting. "
                        "Then run amqtop contain --fenced %s",
                        config->name, config->ssh ? " " : "", config->ssh ? config->ssh : "", name);
}

static bool is_split(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN)
        return snapshot->contested != NO ||
               TASK_FAIL(task,
                         "%s. There is nothing to contain: stop one broker with amqtop stop "
                         "BROKER, and fix its mount",
                         snapshot->reason);
    if (procedure_is_resumed(task))
        return true;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (snapshot->brokers[i].role == ROLE_UNKNOWN && !task_host(task, i) &&
            snapshot_peer_has_store(snapshot, i))
            return control_is_fenced(task, i) ||
                   TASK_FAIL(task,
                             "%s is unreachable, so a split-brain is neither confirmed nor ruled "
                             "out. If it may be writing, %s. (%s)",
                             snapshot->brokers[i].name, how_to_fence(task, i), snapshot->reason);
    /* The survivor of an earlier `contain` may have stopped, and left the loser active. */
    const ContestedMarker *marker = snapshot->markers.contested;
    size_t active = active_broker(&task->now);
    if (snapshot_needs_containment(snapshot) || contain_has_disconnected(task, 0) ||
        contain_has_disconnected(task, 1) ||
        (marker && active != NO_BROKER && !markers_find_procedure(&snapshot->markers, "repair") &&
         str_equal(marker->loser, task_broker_name(task, active)) &&
         !str_equal(marker->loser, marker->survivor)))
        return true;
    return TASK_FAIL(task, "no split-brain was detected: %s%s", snapshot->reason,
                     snapshot->contested == YES ? ". The store is contested: run amqtop repair"
                                                : "");
}

static const Guard GUARD_SPLIT = {"split-brain", GUARD_STATE, is_split, false};

/* Whether the survivor wrote to the file `lock` after the loser did. On a mount without locking,
 * that does not mean that the survivor has the lock. */
static bool locked_last(const ContainState *state)
{
    WallTime loser = state->record.loser.opened_at;
    return known(loser) && state->record.survivor.opened_at > loser;
}

static bool mark_contested(Task *task, void *unused)
{
    (void)unused;
    ContainState *state = task->state;
    MarkerNotes notes = {0};
    WallTime taken_at = task->now.snapshot->lock.acquired_at;
    if (state->lockless == YES && known(taken_at) && !locked_last(state))
        notes_set(task->arena, &notes, "lockless_since", number_argument(task->arena, taken_at));
    state->marked = shared_state_set_contested(task, state->record.survivor.broker,
                                               state->record.loser.broker, notes);
    if (!state->marked && !task_is_cancelled(task))
        step_note(task, TONE_CRITICAL, "the store could not be marked, so tell your colleagues: %s",
                  task->error.text);
    contain_read_counters(task, &state->loser);
    contain_read_counters(task, &state->survivor);
    return contain_save_record(task);
}

static bool is_running(const Task *task, const ContainSide *side)
{
    const Process *process = contain_process_of(task, side);
    return task_host(task, side->broker) ? process && !process->exiting && !side->replaced
                                         : task_broker(task, side->broker)->has_store_open;
}

/* Fails if only the loser still runs, because stopping it would leave no active broker. */
static bool check_survivor(Task *task, void *unused)
{
    (void)unused;
    const ContainState *state = task->state;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    contain_note_traffic(task);
    contain_read_counters(task, &state->loser);
    /* The stop applies to the broker, whatever its pid is by now. */
    bool loser_runs = is_running(task, &state->loser) ||
                      (!state->by_pid && task_broker(task, state->loser.broker)->has_store_open);
    if (is_running(task, &state->survivor) || !loser_runs)
        return true;
    procedure_end(task);
    return TASK_FAIL(
        task,
        "%s has ended or is unreachable, so %s was left running: %s. Run amqtop contain again",
        state->survivor.name, state->loser.name, task->now.snapshot->reason);
}

static bool ask_for_fencing(Task *task, void *unused)
{
    (void)unused;
    const ContainSide *loser = &((ContainState *)task->state)->loser;
    request_add_option(
        task->arena,
        report_next(task, &ACTION_CONTAIN, "Fence %s by hand, and then finish", loser->name),
        "--fenced", task_broker_name(task, loser->broker));
    return TASK_FAIL(task,
                     "%s was not stopped and may still be writing, since its host cannot be "
                     "reached. Now %s",
                     loser->name, how_to_fence(task, loser->broker));
}

/* A standby would acquire the lock that the stopped loser releases, and cause a new split-brain. */
static bool has_no_waiting_standby(Task *task)
{
    const ContainState *state = task->state;
    const Broker *other = snapshot_peer(task->now.snapshot, state->survivor.broker);
    if (!state->by_pid || state->lockless != YES || other->role != ROLE_STANDBY)
        return true;
    return TASK_FAIL(task,
                     "%s waits for the lock that %s has, and would open the store too. First run "
                     "amqtop stop %s --hold",
                     other->name, state->loser.name, other->name);
}

static void plan_always(Task *task, Step step)
{
    plan_step(task, step);
    procedure_repeat(task, step.id);
}

static bool plan_stop(Task *task)
{
    const ContainState *state = task->state;
    const ContainSide *loser = &state->loser;
    if (control_is_fenced(task, loser->broker)) {
        plan_risk(task, TONE_WARNING, "fenced",
                  "You confirm that %s is off; amqtop cannot check that", loser->name);
        return true;
    }
    if (!task_host_is_known(task, loser->broker)) {
        plan_risk(task, TONE_CRITICAL, "unreachable",
                  "amqtop can save the messages, but cannot stop %s: %s", loser->name,
                  how_to_fence(task, loser->broker));
        plan_step(task, (Step){"fence", arena_printf(task->arena, "Fence %s by hand", loser->name),
                               .run = ask_for_fencing});
        return true;
    }
    if (state->by_pid && loser->replaced) {
        plan_note(task, TONE_PLAIN, "gone", "%s has ended; another process has its pid",
                  loser->name);
        return true;
    }
    if (!state->had_ended) {
        if (!(state->by_pid ? has_no_waiting_standby(task) : plan_broker_hold(task, loser->broker)))
            return false;
        plan_always(task, contain_connectors_step(task));
    }
    /* A clean stop would hang, and would overwrite the survivor's index once the mount was back. */
    if (state->cut_off && !state->by_pid)
        return plan_broker_kill(task, loser->broker);
    /* The check that the loser stays down waits until its last records have been backed up. */
    return state->by_pid ? plan_process_stop(task, loser->broker, loser->recorded->pid)
                         : plan_broker_stop_watched(task, loser->broker, 0);
}

static bool is_only_active(Task *task, void *unused)
{
    (void)unused;
    const ContainState *state = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    return snapshot->verdict != VERDICT_SPLIT_BRAIN && !snapshot->wants_resample &&
           active_broker(&task->now) == state->survivor.broker &&
           !snapshot_peer_has_store(snapshot, state->survivor.broker);
}

static bool is_unsettled(Task *task, void *unused)
{
    return !is_only_active(task, unused);
}

static bool is_decided(Task *task, void *unused)
{
    const ContainState *state = task->state;
    const Snapshot *snapshot = task->now.snapshot;
    return is_only_active(task, unused) || snapshot->verdict == VERDICT_SPLIT_BRAIN ||
           snapshot->brokers[state->survivor.broker].role == ROLE_DOWN;
}

/* Returns how long the survivor must stay active to count as steady. Keep-alive stops a broker at
 * its first check after another process has touched the lock file. */
static Millis time_to_watch(const ContainState *state)
{
    bool was_touched = state->lockless != NO || !locked_last(state);
    WallTime check_at = was_touched && state->keep_alive > 0
                            ? number_add(state->record.overlap_began_at, state->keep_alive)
                            : UNKNOWN;
    Millis left = check_at > clock_wall() ? check_at - clock_wall() : 0;
    return STEADY_FOR + (left < RETURN_TIMEOUT ? left : RETURN_TIMEOUT);
}

static bool verify(Task *task, void *unused)
{
    ContainState *state = task->state;
    const char *name = state->survivor.name;
    if (!state->by_pid && task_host_is_known(task, state->loser.broker) &&
        !contain_loser_is_stuck(task) &&
        !check_stays_down(task, state->loser.broker, STAYS_DOWN_WATCH))
        return false;
    for (int restarts = 0; restarts < MAX_RESTARTS && !state->verified; restarts++) {
        step_status(task, "waiting for %s to be the only active broker", name);
        if (!task_wait_until(task, is_decided, NULL, RETURN_TIMEOUT) ||
            !is_only_active(task, unused))
            break;
        step_status(task, "checking that %s stays active", name);
        state->verified = !task_wait_until(task, is_unsettled, NULL, time_to_watch(state)) &&
                          task->error.kind == ERROR_TIMEOUT;
    }
    if (state->verified || task_is_cancelled(task))
        return state->verified;
    /* This procedure cannot be resumed: what remains needs a new `contain`, or a `repair`. */
    procedure_end(task);
    return TASK_FAIL(task, "%s did not stay the only active broker: %s. Run amqtop %s", name,
                     task->now.snapshot->reason,
                     task->now.snapshot->verdict == VERDICT_SPLIT_BRAIN ? "contain again"
                                                                        : "repair");
}

static bool verify_both_down(Task *task, void *unused)
{
    (void)unused;
    ContainState *state = task->state;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (task_host_is_known(task, i) && !check_stays_down(task, i, STAYS_DOWN_WATCH))
            return false;
    return state->verified = true;
}

/* Every broker start writes to the store, so both brokers are held before the backup. */
static bool plan_for_none_active(Task *task)
{
    size_t broker = ((ContainState *)task->state)->survivor.broker;
    if (!plan_broker_hold(task, broker) || !plan_broker_stop_watched(task, broker, 0) ||
        !plan_stop(task) || !contain_plan_saving(task))
        return false;
    contain_plan_saving_again(task);
    plan_always(task, (Step){"verify", "Verify that both stay down",
                             "A supervisor may start a broker on the damaged store.",
                             .check = "neither broker has a process", .run = verify_both_down});
    return true;
}

/* Only a dry run checks the SSH sessions. The check takes time, and its failure is no reason to
 * leave two brokers writing. */
static void warn_of_sessions(Task *task)
{
    if (!task->request->dry_run || GUARD_SESSIONS.passes(task))
        return;
    plan_note(task, TONE_WARNING, "sessions", "contain goes ahead, but amqtop repair will not: %s",
              task_take_error(task));
}

/* On a slow host, the default timeout could expire before the first message has arrived. */
static void allow_for_slow_host(const Task *task, const char *option, ContainSide *side)
{
    Millis minimum = observed_limit(&task->now.observed[side->broker], LOSER_EXPORT_TIMEOUT);
    if (!request_has(task->request, option) && side->export_timeout &&
        side->export_timeout < minimum)
        side->export_timeout = minimum;
}

static bool plan(Task *task)
{
    ContainState *state = task->state;
    if (!contain_plan_sides(task))
        return false;
    allow_for_slow_host(task, "--loser-seconds", &state->loser);
    allow_for_slow_host(task, "--survivor-seconds", &state->survivor);
    contain_plan_cause(task);
    contain_note_traffic(task);
    warn_of_sessions(task);
    const char *survivor = state->survivor.name;
    /* This comes first, because the new marker file no longer says that this broker lost. */
    if (!state->by_pid && contain_has_disconnected(task, state->survivor.broker))
        plan_always(task, contain_reconnect_step(task));
    plan_always(task,
                (Step){"mark", "Mark the store as contested",
                       "A plain restart is unsafe from now on, and every operator must see it.",
                       "write .amqtop/contested and .amqtop/record.contested-containments in the "
                       "store's directory",
                       .run = mark_contested});
    /* During the backup, a supervisor could restart a loser that has already ended. */
    if (state->had_ended && task_host_is_known(task, state->loser.broker) &&
        !plan_broker_hold(task, state->loser.broker))
        return false;
    if (state->none_active)
        return plan_for_none_active(task);
    if (!contain_plan_saving(task))
        return false;
    plan_always(task,
                (Step){"survivor", arena_printf(task->arena, "Check that %s still runs", survivor),
                       "If the survivor has ended, the loser is the only active broker.",
                       .check = "the survivor's process exists", .run = check_survivor});
    if (!plan_stop(task))
        return false;
    contain_plan_saving_again(task);
    plan_always(task, (Step){"verify",
                             arena_printf(task->arena, "Verify that only %s is active", survivor),
                             "The survivor may still notice that it has no lock, and restart.",
                             .check = "the loser stays down, and only the survivor has the store "
                                      "open, also after its next keep-alive check",
                             .run = verify});
    return true;
}

static const ActionOption OPTIONS[] = {
    {"--keep", "BROKER", "The broker to keep running (default: the recommended broker)",
     .answers_prompt = true},
    {"--loser-seconds", "N",
     .help = "Seconds to spend exporting in-memory messages from the broker to stop; 0 skips the "
             "export (default: 10, more on a slow host)"},
    {"--survivor-seconds", "N",
     .help = "Seconds to spend exporting in-memory messages from the broker to keep; 0 skips the "
             "export (default: 60, more on a slow host)"},
    {"--no-backup",
     .help = "Do not back up the store, and export in-memory messages only if --loser-seconds or "
             "--survivor-seconds is given. Needs no-backup in `allow`"},
    KILL_OPTION,
    FENCED_OPTION,
    {0},
};

const Action ACTION_CONTAIN = {
    .name = "contain",
    .help = "End a split-brain: back up, then stop one broker",
    .example = "contain --keep mq-a --confirm mq-b",
    .options = OPTIONS,
    .needs_peer = true,
    .guards = (const Guard *const[]){&GUARD_SPLIT, &GUARD_SAME_PROCESSES, NULL},
    .resume = &PROCEDURE_URGENT,
    .state_size = sizeof(ContainState),
    .parse = parse,
    .plan = plan,
    .report = contain_report,
};

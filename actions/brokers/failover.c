/* `amqtop failover`: a drill, in which the standby takes over and the active becomes standby. */
#include <sys/param.h>

#include "actions/brokers/control.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_start.h"
#include "actions/brokers/step_stop.h"
#include "actions/common/broker_config.h"
#include "actions/common/canary.h"
#include "actions/common/connector.h"
#include "actions/common/depth_check.h"
#include "actions/common/journals.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "probes/base/format.h"
#include "probes/checks/stores.h"

#define NOTE_OLD "old-active"
#define NOTE_TAKEOVER "takeover-ms"
#define NOTE_FAILURE "failure"
#define RECORD "depths"

enum {
    LONGEST_LOCK_WAIT = 30 * SECOND, /* that the default time-out allows for */
    OPENING_ALLOWANCE = 20 * SECOND,
    LONGEST_TIMEOUT = 24 * 3600,
    HEALTH_PATIENCE = 15 * SECOND,
};

typedef struct {
    size_t old, heir;
    Millis timeout; /* 0 until it is chosen */
    Millis advanced_at;
    Step release, restart;       /* of the old active, should the drill fail */
    const char *journal_problem; /* why the standby may fail on the store, or NULL */
    DepthCheck check;
} Drill;

static const ActionOption OPTIONS[] = {
    {"--timeout", "SECONDS",
     .help =
         "Time limit for the takeover (default: the locker's intervals, up to 30 s, plus 20 s)"},
    {"--rollback", NULL,
     .help = "End an interrupted failover by starting the broker that was active"},
    KILL_OPTION,
    {0},
};

static bool parse(Task *task)
{
    Drill *drill = task->state;
    return task_parse_seconds(task, "--timeout", 1, LONGEST_TIMEOUT, &drill->timeout);
}

static size_t find_old_active(Task *task)
{
    const char *noted = procedure_get(task, NOTE_OLD);
    if (procedure_is_resumed(task))
        return task_broker_named(task, noted ? noted : "");
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (task_broker(task, i)->role == ROLE_ACTIVE)
            return i;
    error_set(&task->error, ERROR_FAILED, "no broker serves: %s", task->now.snapshot->reason);
    return NO_BROKER;
}

static bool is_past_takeover(const Task *task)
{
    return procedure_has_done(task, "takeover") || procedure_get(task, NOTE_FAILURE) ||
           procedure_rolls_back(task);
}

/* It matters for as long as the broker that is to be stopped still serves. */
static bool is_ready(Task *task)
{
    const Snapshot *snapshot = task->now.snapshot;
    if (procedure_rolls_back(task))
        return true;
    if (procedure_is_resumed(task)) {
        size_t old = find_old_active(task);
        if (old == NO_BROKER || is_past_takeover(task) ||
            task_broker(task, old)->role != ROLE_ACTIVE)
            return true;
    }
    return snapshot->verdict == VERDICT_HEALTHY ||
           TASK_FAIL(task, "the pair is not ready for a failover; it is %s: %s",
                     verdict_name(snapshot->verdict), snapshot->reason);
}

static const Guard GUARD_READY = {"ready", GUARD_STATE, is_ready, true};

/* The canary's login is tried before the outage, and must not keep anybody from ending one. */
static bool takes_the_canary(Task *task)
{
    return procedure_is_resumed(task) || GUARD_TRANSPORT.passes(task);
}

static const Guard GUARD_CANARY = {"transport", GUARD_ABILITY, takes_the_canary, false};

/* Once the old active has stopped, nothing is gained by refusing. */
static bool leaves_no_jobs(Task *task)
{
    return procedure_rolls_back(task) || procedure_has_begun(task, "takeover") ||
           GUARD_SCHEDULED_JOBS.passes(task);
}

static const Guard GUARD_JOBS = {"scheduled-jobs", GUARD_STATE, leaves_no_jobs, true};

static bool has_sound_journals(Task *task)
{
    const Drill *drill = task->state;
    return !drill->journal_problem || TASK_FAIL(task, "%s", drill->journal_problem);
}

static const Guard GUARD_JOURNAL = {"journal", GUARD_PLAN, has_sound_journals, true};

/* The active may serve from its memory what the standby has to load from the journals. The scan
 * also fills the cache, so that the one after the takeover is short. */
static bool scan_journals(Task *task, Drill *drill)
{
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (store->broker != drill->old || !store_has_destinations(store))
            continue;
        Error error = {0};
        StoreScanner *scanner = journals_scan(task, store, &error);
        if (task_is_cancelled(task))
            return false;
        const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
        if (!scan)
            plan_note(task, TONE_WARNING, "journals",
                      "They cannot be read, so the drill will not be verified: %s", error.text);
        else if (scan->damage.count || scan->version_problem)
            drill->journal_problem = arena_printf(
                task->arena, "%s may not be able to read %s: %s%s",
                task_broker_name(task, drill->heir), store->path,
                scan->damage.count ? scan->damage.items[0].text : scan->version_problem,
                scan->damage.count ? ". `amqtop repair` mends that" : "");
    }
    return true;
}

static bool check_readiness(Task *task, void *argument)
{
    (void)argument;
    step_note(task, verdict_tone(task->now.snapshot->verdict), "%s", task->now.snapshot->reason);
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory)
        return true;
    DepthRecord record = depth_record_before_stop(task->arena, inventory);
    return depth_record_save(task, RECORD, &record);
}

static bool end_in_failure(Task *task, void *argument)
{
    const Drill *drill = argument;
    procedure_end(task);
    return TASK_FAIL(task, "%s. %s was started again: %s", procedure_get(task, NOTE_FAILURE),
                     task_broker(task, drill->old)->name, task->now.snapshot->reason);
}

/* A drill must not leave the pair worse than it found it. With no link, that has to wait. */
static bool give_up(Task *task, Drill *drill)
{
    if (task->error.kind == ERROR_CANCELLED || !task_host(task, drill->old))
        return false;
    procedure_set(task, NOTE_FAILURE, task->error.text);
    step_note(task, TONE_CRITICAL, "%s. Starting %s again", task->error.text,
              task_broker(task, drill->old)->name);
    procedure_save(task);
    task->error = (Error){0};
    if (drill->release.run(task, drill->release.argument) &&
        drill->restart.run(task, drill->restart.argument))
        return end_in_failure(task, drill);
    return error_wrap(&task->error, "%s. Then %s", procedure_get(task, NOTE_FAILURE),
                      task->error.text);
}

static bool is_takeover_decided(Task *task, void *argument)
{
    Drill *drill = argument;
    const Broker *heir = task_broker(task, drill->heir);
    if (show_start_progress(task, heir))
        drill->advanced_at = clock_now();
    return heir->role == ROLE_ACTIVE || heir->role == ROLE_DOWN ||
           task_broker(task, drill->old)->role == ROLE_ACTIVE ||
           clock_now() - drill->advanced_at > drill->timeout;
}

/* A run that only carries on has not seen the takeover happen. */
static void time_takeover(Task *task, const Drill *drill)
{
    const char *heir = task_broker(task, drill->heir)->name;
    WallTime stopped_at = control_stopped_at(task, drill->old);
    if (stopped_at < task->confirmed_at) {
        step_note(task, TONE_WARNING, "%s serves; how long it took was not seen", heir);
        return;
    }
    Millis took = task->now.snapshot->wall_at - stopped_at;
    procedure_set_number(task, NOTE_TAKEOVER, took);
    step_note(task, TONE_GOOD, "%s was seen to serve %.1f s after the stop began", heir,
              (double)took / SECOND);
}

static bool await_takeover(Task *task, void *argument)
{
    Drill *drill = argument;
    drill->advanced_at = clock_now();
    if (!task_wait_until(task, is_takeover_decided, drill, INT64_MAX))
        return false;
    const Broker *heir = task_broker(task, drill->heir), *old = task_broker(task, drill->old);
    if (heir->role == ROLE_ACTIVE && !old->has_store_open) {
        time_takeover(task, drill);
        return true;
    }
    if (old->has_store_open)
        error_set(&task->error, ERROR_FAILED,
                  "something restarted %s before %s took over; set `hold` and `release`", old->name,
                  heir->name);
    else
        error_set(&task->error, heir->role == ROLE_UNKNOWN ? ERROR_UNCERTAIN : ERROR_FAILED,
                  "%s %s take over within %s: %s", heir->name,
                  heir->role == ROLE_UNKNOWN ? "was not seen to" : "did not",
                  format_duration(task->arena, (double)drill->timeout), heir->why);
    return give_up(task, drill);
}

static bool run_canary(Task *task, void *argument)
{
    Drill *drill = argument;
    return canary_run(task, drill->heir) || give_up(task, drill);
}

static bool compare(Task *task, void *argument)
{
    Drill *drill = argument;
    DepthRecord record;
    if (!depth_record_load(task, RECORD, &record))
        return false;
    if (record.complete)
        return depth_check_run(task, &record, false, &drill->check);
    drill->check = (DepthCheck){TRI_UNKNOWN, .why = "Jolokia gave no depths before the stop"};
    step_note(task, TONE_WARNING, "Not compared: %s", drill->check.why);
    return true;
}

static bool is_healthy(Task *task, void *unused)
{
    (void)unused;
    return task->now.snapshot->verdict == VERDICT_HEALTHY;
}

static bool conclude(Task *task, void *argument)
{
    const Drill *drill = argument;
    if (!task_wait_at_most(task, is_healthy, NULL,
                           task_host_limit(task, drill->old, HEALTH_PATIENCE)))
        return false;
    procedure_end(task);
    /* Lost messages matter most, and a known fault more than what was not verified. */
    if (drill->check.verified != NO && !is_healthy(task, NULL))
        return TASK_FAIL(task, "the failover is done, but the pair is %s: %s",
                         verdict_name(task->now.snapshot->verdict), task->now.snapshot->reason);
    return depth_check_conclude(task, &drill->check, "the failover is done");
}

/* A standby tries the lock at intervals, and having won waits out one keep-alive period. */
static void choose_timeout(Task *task, Drill *drill)
{
    Locking locking = task_installation(task, drill->heir)->xml.locking;
    Millis wait = MAX(locking.acquire_interval, 0) + MAX(locking.keep_alive, 0);
    if (!drill->timeout)
        drill->timeout =
            MIN(wait ? wait : LONGEST_LOCK_WAIT, LONGEST_LOCK_WAIT) + OPENING_ALLOWANCE;
    if (wait > drill->timeout)
        plan_note(task, TONE_WARNING, "time", "%s may wait %s for the lock; raise --timeout",
                  task_broker(task, drill->heir)->name, format_duration(task->arena, (double)wait));
}

static bool plan_stop(Task *task, Drill *drill)
{
    const char *old = task_broker(task, drill->old)->name,
               *heir = task_broker(task, drill->heir)->name;
    choose_timeout(task, drill);
    plan_note(task, TONE_WARNING, "outage",
              "Clients of %s are cut off until %s serves, and non-persistent messages are lost. If "
              "that takes over %s, with no recovery advancing, %s is started again",
              old, heir, format_duration(task->arena, (double)drill->timeout), old);
    if (task_broker(task, drill->old)->role == ROLE_ACTIVE) {
        procedure_repeat(task, "ready");
        if (!scan_journals(task, drill))
            return false;
    }
    if (!depth_check_inventory(task) && !procedure_is_resumed(task))
        plan_note(task, TONE_WARNING, "depths", "They will not be compared: Jolokia gives none");
    plan_step(task, (Step){"ready", "Check readiness, and record the depths",
                           "A standby that cannot take over turns a drill into an outage.",
                           "read each queue's and subscription's depth over Jolokia",
                           "The standby waits, sees the same store, and can write the lock.",
                           check_readiness, drill});
    if (!plan_broker_hold(task, drill->old) || !plan_broker_stop_watched(task, drill->old, 0))
        return false;
    plan_step(task, (Step){"takeover", arena_printf(task->arena, "Time the takeover by %s", heir),
                           "This is how long clients are without a broker.", NULL,
                           "It holds the lock, and serves.", await_takeover, drill});
    return true;
}

static bool plan_checks(Task *task, Drill *drill)
{
    Step canary = canary_step(task, drill->heir);
    canary.run = run_canary;
    canary.argument = drill;
    plan_step(task, canary);
    procedure_repeat(task, "compare");
    plan_step(
        task,
        (Step){
            "compare", "Compare the depths", "Every stored message must have come along.",
            "read the depths over Jolokia, scan the journals, and browse one queue of each store",
            "None has fewer messages than it had before or has in the journals, but for traffic.",
            compare, drill});
    if (!plan_broker_start(task, drill->old, ROLE_STANDBY))
        return false;
    plan_step(task, (Step){"healthy", "Check the pair", "The next failover must work too.", NULL,
                           "The verdict is healthy, and the depths matched.", conclude, drill});
    return true;
}

static bool plan(Task *task)
{
    Drill *drill = task->state;
    bool undoes = procedure_rolls_back(task);
    if (undoes && !procedure_is_resumed(task))
        return TASK_FAIL(task, "no failover is unfinished, so there is nothing to roll back");
    drill->old = find_old_active(task);
    if (drill->old == NO_BROKER)
        return false;
    drill->heir = !drill->old;
    procedure_set(task, NOTE_OLD, task_broker(task, drill->old)->name);
    if (!make_release_step(task, drill->old, &drill->release) ||
        !make_start_step(task, drill->old, ROLE_UNKNOWN, &drill->restart))
        return false;
    if (!undoes && !procedure_get(task, NOTE_FAILURE))
        return (is_past_takeover(task) || plan_stop(task, drill)) && plan_checks(task, drill);
    plan_step(task, drill->release);
    plan_step(task, drill->restart);
    if (!undoes)
        plan_step(task, (Step){"failed", "End the failed drill", .run = end_in_failure, drill});
    return true;
}

static void say_way_back(Task *task, const Drill *drill)
{
    if (drill->check.journals_have_more)
        report_note(task, TONE_WARNING, "to recover",
                    "the journals still hold the messages, and the index of %s lacks them. `amqtop "
                    "rebuild-index --distrust-index` brings them back",
                    task_broker_name(task, drill->heir));
    else if (drill->check.read_back.agrees == YES)
        report_note(
            task, TONE_WARNING, "to recover",
            "%s has all that its journals hold. Messages that were not persistent cannot be "
            "recovered. If the hosts do not share the store, `amqtop failover` goes back to "
            "the one of %s",
            task_broker_name(task, drill->heir), task_broker_name(task, drill->old));
}

static void report(Task *task)
{
    const Drill *drill = task->state;
    Millis took = procedure_get_number(task, NOTE_TAKEOVER);
    if (known(took))
        report_note(task, TONE_PLAIN, "takeover", "%s took over from %s within %.1f s",
                    task_broker(task, drill->heir)->name, task_broker(task, drill->old)->name,
                    (double)took / SECOND);
    json_put_text(&task->json, "from", task_broker(task, drill->old)->name);
    json_put_text(&task->json, "to", task_broker(task, drill->heir)->name);
    json_put_decimal(&task->json, "takeover_seconds", figure_of(took) / SECOND);
    depth_check_report(task, &drill->check);
    if (drill->check.verified == NO)
        say_way_back(task, drill);
    control_report(task, drill->old);
}

const Action ACTION_FAILOVER = {
    .name = "failover",
    .help = "Make the standby take over, and time and verify it",
    .example = "failover",
    .options = OPTIONS,
    .guards = (const Guard *const[]){&GUARD_SSH, &GUARD_NO_SPLIT_BRAIN, &GUARD_UNCONTESTED,
                                     &GUARD_SHARED_STATE, &GUARD_NO_PROCEDURE, &GUARD_DELETES_ALL,
                                     &GUARD_READY, &GUARD_CANARY, RESTART_GUARDS, &GUARD_JOBS,
                                     &GUARD_JOURNAL, &GUARD_SAME_PROCESSES, NULL},
    .resume = &PROCEDURE,
    .state_size = sizeof(Drill),
    .parse = parse,
    .plan = plan,
    .report = report,
};

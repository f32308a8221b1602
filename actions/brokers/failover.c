/* `amqtop failover` tests the standby: it stops the active broker, times the takeover, runs the
 * canary, compares the depths, starts the old active broker as the new standby, and waits for the
 * clients. If the takeover or the canary fails, it starts the old active broker again at once. */
#include <sys/param.h>

#include "actions/brokers/client_return.h"
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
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

#define NOTE_OLD_ACTIVE "old-active"
#define NOTE_TAKEOVER "takeover-ms"
#define NOTE_FAILURE "failure"
#define RECORD "depths"

enum {
    LONGEST_LOCK_WAIT = 30 * SECOND, /* the most that the default timeout allows for */
    STARTUP_ALLOWANCE = 20 * SECOND,
    LONGEST_TIMEOUT = 24 * 3600,
    HEALTH_TIMEOUT = 15 * SECOND,
    CLIENT_TIMEOUT = 35 * SECOND, /* the failover transport waits up to 30 s between its attempts */
};

typedef struct {
    size_t old, standby; /* the brokers' roles before the failover */
    Millis timeout;      /* 0 until it is chosen */
    Millis advanced_at;
    Step release, restart; /* These steps start the old active broker if the failover fails. */
    const char *journal_problem; /* why the standby may fail on the store, or NULL */
    DepthCheck check;
    Millis client_timeout;
    Millis took_over_at; /* 0 if an earlier run saw the takeover */
    ClientReturn clients;
} Failover;

static const ActionOption OPTIONS[] = {
    {"--timeout", "SECONDS",
     .help =
         "Time limit for the takeover (default: the locker's intervals, up to 30 s, plus 20 s)"},
    {"--client-timeout", "SECONDS",
     .help = "How long after the takeover the clients may take to come back (default: 35)"},
    {"--rollback", NULL,
     .help = "End an interrupted failover by starting the broker that was active"},
    KILL_OPTION,
    {0},
};

static bool parse(Task *task)
{
    Failover *failover = task->state;
    failover->client_timeout = CLIENT_TIMEOUT;
    return task_parse_seconds(task, "--timeout", 1, LONGEST_TIMEOUT, &failover->timeout) &&
           task_parse_seconds(task, "--client-timeout", 0, LONGEST_TIMEOUT,
                              &failover->client_timeout);
}

static size_t find_old_active(Task *task)
{
    const char *noted = procedure_get(task, NOTE_OLD_ACTIVE);
    if (procedure_is_resumed(task))
        return task_broker_named(task, noted ? noted : "");
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_broker(task, i)->role == ROLE_ACTIVE)
            return i;
    error_set(&task->error, ERROR_FAILED, "no broker is active: %s", task->now.snapshot->reason);
    return NO_BROKER;
}

static bool is_past_takeover(const Task *task)
{
    return procedure_has_done(task, "takeover") || procedure_get(task, NOTE_FAILURE) ||
           procedure_rolls_back(task);
}

/* Readiness matters only while the broker that is to be stopped is still active. */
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

/* The canary's login is tried before the outage. It must not keep a resumed run from ending one. */
static bool accepts_canary_login(Task *task)
{
    return procedure_is_resumed(task) || GUARD_TRANSPORT.passes(task);
}

static const Guard GUARD_CANARY = {"transport", GUARD_ABILITY, accepts_canary_login, false};

/* Once the old active broker has stopped, refusing gains nothing. */
static bool leaves_no_jobs(Task *task)
{
    return procedure_rolls_back(task) || procedure_has_begun(task, "takeover") ||
           GUARD_SCHEDULED_JOBS.passes(task);
}

static const Guard GUARD_JOBS = {"scheduled-jobs", GUARD_STATE, leaves_no_jobs, true};

static bool journals_are_intact(Task *task)
{
    const Failover *failover = task->state;
    return !failover->journal_problem || TASK_FAIL(task, "%s", failover->journal_problem);
}

static const Guard GUARD_JOURNAL = {"journal", GUARD_PLAN, journals_are_intact, true};

/* The active broker may deliver from memory what the standby has to load from the journal. This
 * scan also fills the cache, so that the scan after the takeover is short. */
static bool scan_journals(Task *task, Failover *failover)
{
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (store->broker != failover->old || !store_has_destinations(store))
            continue;
        Error error = {0};
        StoreScanner *scanner = journals_scan(task, store, &error);
        if (task_is_cancelled(task))
            return false;
        const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
        if (!scan)
            plan_risk(task, TONE_WARNING, "journals",
                      "The journal files cannot be read, so the failover will not be verified: %s",
                      error.text);
        else if (scan->damage.count || scan->version_problem)
            failover->journal_problem = arena_printf(
                task->arena, "%s may not be able to read %s: %s%s",
                task_broker_name(task, failover->standby), store->path,
                scan->damage.count ? scan->damage.items[0].text : scan->version_problem,
                scan->damage.count ? ". `amqtop repair` fixes that" : "");
    }
    return true;
}

static bool check_readiness(Task *task, void *argument)
{
    const Failover *failover = argument;
    step_note(task, verdict_tone(task->now.snapshot->verdict), "%s", task->now.snapshot->reason);
    if (!client_return_record(task, failover->old))
        return false;
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory)
        return true;
    DepthRecord record = depth_record_before_stop(task->arena, inventory);
    return depth_record_save(task, RECORD, &record);
}

static bool end_in_failure(Task *task, void *argument)
{
    const Failover *failover = argument;
    procedure_end(task);
    return TASK_FAIL(task, "%s. %s was started again: %s", procedure_get(task, NOTE_FAILURE),
                     task_broker(task, failover->old)->name, task->now.snapshot->reason);
}

/* Fails the failover, without leaving the pair worse than it was. If the old active broker's host
 * is unreachable, the restart is left to a resumed run. */
static bool restart_old_active(Task *task, Failover *failover)
{
    if (task->error.kind == ERROR_CANCELLED || !task_host(task, failover->old))
        return false;
    procedure_set(task, NOTE_FAILURE, task->error.text);
    step_note(task, TONE_CRITICAL, "%s. Starting %s again", task->error.text,
              task_broker(task, failover->old)->name);
    procedure_save(task);
    task->error = (Error){0};
    if (failover->release.run(task, failover->release.argument) &&
        failover->restart.run(task, failover->restart.argument))
        return end_in_failure(task, failover);
    return error_wrap(&task->error, "%s. Then %s", procedure_get(task, NOTE_FAILURE),
                      task->error.text);
}

static bool is_takeover_decided(Task *task, void *argument)
{
    Failover *failover = argument;
    const Broker *standby = task_broker(task, failover->standby);
    if (show_start_progress(task, standby))
        failover->advanced_at = clock_now();
    return standby->role == ROLE_ACTIVE || standby->role == ROLE_DOWN ||
           task_broker(task, failover->old)->role == ROLE_ACTIVE ||
           clock_now() - failover->advanced_at > failover->timeout;
}

/* A resumed run has not seen the takeover happen, and so cannot time it. */
static void time_takeover(Task *task, const Failover *failover)
{
    const char *standby = task_broker(task, failover->standby)->name;
    WallTime stopped_at = control_stopped_at(task, failover->old);
    if (stopped_at < task->confirmed_at) {
        step_note(task, TONE_WARNING, "%s is active; the takeover was not timed", standby);
        return;
    }
    Millis took = task->now.snapshot->wall_at - stopped_at;
    procedure_set_number(task, NOTE_TAKEOVER, took);
    step_note(task, TONE_GOOD, "%s was active %.1f s after the stop began", standby,
              (double)took / SECOND);
}

static bool await_takeover(Task *task, void *argument)
{
    Failover *failover = argument;
    failover->advanced_at = clock_now();
    if (!task_wait_until(task, is_takeover_decided, failover, INT64_MAX))
        return false;
    const Broker *standby = task_broker(task, failover->standby),
                 *old = task_broker(task, failover->old);
    if (standby->role == ROLE_ACTIVE && !old->has_store_open) {
        failover->took_over_at = clock_now();
        time_takeover(task, failover);
        return true;
    }
    if (old->has_store_open)
        error_set(&task->error, ERROR_FAILED,
                  "something restarted %s before %s took over; set `hold` and `release`", old->name,
                  standby->name);
    else
        error_set(&task->error, standby->role == ROLE_UNKNOWN ? ERROR_UNCERTAIN : ERROR_FAILED,
                  "%s %s take over within %s: %s", standby->name,
                  standby->role == ROLE_UNKNOWN ? "is not known to" : "did not",
                  format_duration(task->arena, (double)failover->timeout), standby->why);
    return restart_old_active(task, failover);
}

static bool run_canary(Task *task, void *argument)
{
    Failover *failover = argument;
    return canary_run(task, failover->standby) || restart_old_active(task, failover);
}

static bool compare(Task *task, void *argument)
{
    Failover *failover = argument;
    DepthRecord record;
    if (!depth_record_load(task, RECORD, &record))
        return false;
    if (record.complete)
        return depth_check_run(task, &record, false, &failover->check);
    failover->check = (DepthCheck){TRI_UNKNOWN, .why = "Jolokia gave no depths before the stop"};
    step_note(task, TONE_WARNING, "Not compared: %s", failover->check.why);
    step_fell_short(task);
    return true;
}

static bool await_clients(Task *task, void *argument)
{
    Failover *failover = argument;
    Millis from = failover->took_over_at ? failover->took_over_at : clock_now();
    return task_refresh(task, REFRESH_ROLES) &&
           client_return_await(task, failover->standby, from + failover->client_timeout,
                               &failover->clients);
}

static bool is_healthy(Task *task, void *unused)
{
    (void)unused;
    return task->now.snapshot->verdict == VERDICT_HEALTHY;
}

static bool conclude(Task *task, void *argument)
{
    const Failover *failover = argument;
    if (!task_wait_at_most(task, is_healthy, NULL,
                           task_host_limit(task, failover->old, HEALTH_TIMEOUT)))
        return false;
    procedure_end(task);
    /* Report the worst problem: lost messages, then an unhealthy pair, then no verification. */
    if (failover->check.verified != NO && !is_healthy(task, NULL))
        return TASK_FAIL(task, "the failover is done, but the pair is %s: %s",
                         verdict_name(task->now.snapshot->verdict), task->now.snapshot->reason);
    return depth_check_conclude(task, &failover->check, "the failover is done");
}

/* A standby tries the lock at intervals, and with the lock waits for one keep-alive period. */
static void choose_timeout(Task *task, Failover *failover)
{
    Locking locking = task_installation(task, failover->standby)->xml.locking;
    Millis wait = MAX(locking.acquire_interval, 0) + MAX(locking.keep_alive, 0);
    if (!failover->timeout)
        failover->timeout =
            MIN(wait ? wait : LONGEST_LOCK_WAIT, LONGEST_LOCK_WAIT) + STARTUP_ALLOWANCE;
    if (wait > failover->timeout)
        plan_note(task, TONE_WARNING, "time", "%s may wait %s for the lock; raise --timeout",
                  task_broker(task, failover->standby)->name,
                  format_duration(task->arena, (double)wait));
}

static bool plan_stop(Task *task, Failover *failover)
{
    const char *old = task_broker(task, failover->old)->name,
               *standby = task_broker(task, failover->standby)->name;
    choose_timeout(task, failover);
    plan_effect(task, "Stops %s so that %s takes over, verifies %s, and restarts %s as the standby",
                old, standby, standby, old);
    plan_confirmation(task, "stop %s and make %s the active broker", old, standby);
    if (task_broker(task, failover->standby)->role == ROLE_ACTIVE)
        outage_plan_unchanged(task);
    else
        outage_plan_takeover(task, failover->standby);
    plan_risk(task, TONE_WARNING, "lost",
              "Clients of %s are disconnected, and non-persistent messages are lost. If the "
              "takeover takes over %s with no recovery advancing, %s is started again",
              old, format_duration(task->arena, (double)failover->timeout), old);
    if (task_broker(task, failover->old)->role == ROLE_ACTIVE) {
        procedure_repeat(task, "ready");
        if (!scan_journals(task, failover))
            return false;
    }
    if (!depth_check_inventory(task) && !procedure_is_resumed(task))
        plan_risk(task, TONE_WARNING, "depths",
                  "The depths will not be compared, because Jolokia does not report them");
    plan_step(task,
              (Step){"ready", "Check readiness, and record the depths and the clients",
                     "A standby that cannot take over turns this test into an outage.",
                     "read the clients, and each queue's and subscription's depth, over Jolokia",
                     "The standby waits, sees the same store, and can write the lock.",
                     check_readiness, failover});
    if (!plan_broker_hold(task, failover->old) || !plan_broker_stop_watched(task, failover->old, 0))
        return false;
    plan_step(task,
              (Step){"takeover", arena_printf(task->arena, "Time the takeover by %s", standby),
                     "This is how long clients are without a broker.", NULL,
                     "The standby holds the lock and accepts clients.", await_takeover, failover});
    return true;
}

static bool plan_checks(Task *task, Failover *failover)
{
    Step canary = canary_step(task, failover->standby);
    canary.run = run_canary;
    canary.argument = failover;
    plan_step(task, canary);
    procedure_repeat(task, "compare");
    plan_step(task, (Step){"compare", "Compare the depths",
                           "The new active broker must have every stored message.",
                           "read the depths over Jolokia, scan the journals, and browse one queue "
                           "of each store",
                           "Allowing for traffic, no destination has fewer messages than before "
                           "or than in the journal.",
                           compare, failover});
    if (!plan_broker_start(task, failover->old, ROLE_STANDBY))
        return false;
    procedure_repeat(task, "clients");
    plan_step(task,
              (Step){"clients", "Wait for the clients to come back",
                     "A client whose URL names only one broker stays away.",
                     "read the connections and the consumers over Jolokia",
                     "Each client is connected again, and each queue that had a consumer has one.",
                     await_clients, failover});
    plan_step(task, (Step){"healthy", "Check the pair", "The next failover must work too.", NULL,
                           "The verdict is healthy, and the depths matched.", conclude, failover});
    return true;
}

/* For a run that stops no broker: it resumes after the takeover, or gives up. */
static void plan_summary_of_end(Task *task, const Failover *failover, bool gives_up)
{
    const char *old = task_broker_name(task, failover->old);
    if (gives_up)
        plan_effect(task, "Starts %s again, and ends the failover", old);
    else
        plan_effect(task, "Finishes the failover: verifies %s, and starts %s as the standby",
                    task_broker_name(task, failover->standby), old);
    plan_confirmation(task, "start %s and end the failover", old);
    if (broker_with_clients(&task->now) == NO_BROKER)
        outage_plan_restart(task, failover->old, (Restart){0});
    else
        outage_plan_unchanged(task);
    plan_risk(task, TONE_PLAIN, "lost", "No message is touched, and no broker is stopped");
}

static bool plan(Task *task)
{
    Failover *failover = task->state;
    bool rolls_back = procedure_rolls_back(task);
    if (rolls_back && !procedure_is_resumed(task))
        return TASK_FAIL(task, "no failover is unfinished, so there is nothing to roll back");
    failover->old = find_old_active(task);
    if (failover->old == NO_BROKER)
        return false;
    failover->standby = PEER_OF(task->pair, failover->old);
    procedure_set(task, NOTE_OLD_ACTIVE, task_broker(task, failover->old)->name);
    if (!make_release_step(task, failover->old, &failover->release) ||
        !make_start_step(task, failover->old, ROLE_UNKNOWN, &failover->restart))
        return false;
    bool gives_up = rolls_back || procedure_get(task, NOTE_FAILURE);
    if (is_past_takeover(task))
        plan_summary_of_end(task, failover, gives_up);
    if (!gives_up)
        return (is_past_takeover(task) || plan_stop(task, failover)) && plan_checks(task, failover);
    plan_step(task, failover->release);
    plan_step(task, failover->restart);
    if (!rolls_back)
        plan_step(task,
                  (Step){"failed", "End the failed failover", .run = end_in_failure, failover});
    return true;
}

static void report_recovery(Task *task, const Failover *failover)
{
    const char *standby = task_broker_name(task, failover->standby);
    if (failover->check.journals_have_more) {
        request_add_option(task->arena,
                           report_next(task, action_find("rebuild-index"),
                                       "Rebuild the index, to bring the missing messages back"),
                           "--distrust-index", "");
        report_note(task, TONE_WARNING, "to recover",
                    "the journal files still contain the messages, but the index of %s lacks them. "
                    "`amqtop rebuild-index --distrust-index` brings them back",
                    standby);
    } else if (failover->check.read_back.agrees == YES) {
        report_note(task, TONE_WARNING, "to recover",
                    "%s has every message that is in its journal files. Non-persistent messages "
                    "cannot be recovered. If the hosts do not share the store, `amqtop failover` "
                    "goes back to the store of %s",
                    standby, task_broker_name(task, failover->old));
    }
}

static void report(Task *task)
{
    const Failover *failover = task->state;
    Millis took = procedure_get_number(task, NOTE_TAKEOVER);
    const char *old = task_broker(task, failover->old)->name;
    const char *standby = task_broker(task, failover->standby)->name;
    if (task_succeeded(task) && procedure_rolls_back(task))
        report_result(task, TONE_PLAIN, "The failover is ended: %s", task->now.snapshot->reason);
    else if (task_succeeded(task))
        report_result(
            task, client_return_is_complete(&failover->clients) ? TONE_GOOD : TONE_WARNING,
            "%s took over%s, no stored message is missing, and %s is the standby. %s", standby,
            known(took) ? arena_printf(task->arena, " within %.1f s", (double)took / SECOND) : "",
            old, client_return_summary(task, &failover->clients));
    if (known(took))
        report_note(task, TONE_PLAIN, "takeover", "%s took over from %s within %.1f s", standby,
                    old, (double)took / SECOND);
    json_put_text(&task->json, "from", old);
    json_put_text(&task->json, "to", standby);
    json_put_decimal(&task->json, "takeover_seconds", figure_of(took) / SECOND);
    if (procedure_has_begun(task, "takeover"))
        client_return_report(task, &failover->clients);
    depth_check_report(task, &failover->check);
    if (failover->check.verified == NO)
        report_recovery(task, failover);
    control_report(task, failover->old);
}

const Action ACTION_FAILOVER = {
    .name = "failover",
    .help = "Make the standby take over, and time and verify it",
    .example = "failover",
    .options = OPTIONS,
    .needs_peer = true,
    .guards = (const Guard *const[]){&GUARD_SSH, &GUARD_NO_SPLIT_BRAIN, &GUARD_UNCONTESTED,
                                     &GUARD_SHARED_STATE, &GUARD_NO_PROCEDURE, &GUARD_DELETES_ALL,
                                     &GUARD_READY, &GUARD_CANARY, RESTART_GUARDS, &GUARD_JOBS,
                                     &GUARD_JOURNAL, &GUARD_SAME_PROCESSES, NULL},
    .resume = &PROCEDURE,
    .state_size = sizeof(Failover),
    .parse = parse,
    .plan = plan,
    .report = report,
};

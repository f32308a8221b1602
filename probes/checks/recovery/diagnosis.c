#include "probes/checks/recovery/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"

enum {
    LOOP_ATTEMPTS = 3,
    LOOP_GAP = 10 * MINUTE,    /* a broker that runs this long has left the crash loop */
    REPORT_RESTART_FOR = HOUR, /* how long a restarted broker still shows its last exit */
    MAX_ATTEMPTS = 1000,       /* counting stops here */
};

static const struct {
    const char *word;
    const char *what; /* follows "stopped:" or "failed to start:", or else "was" */
    bool follows_was, is_store_damage;
} CAUSE_TEXTS[CAUSES] = {
    [CAUSE_CGROUP_LIMIT] =
        {"cgroup-limit",
         .what = "killed by the kernel at its cgroup's memory limit; raise the limit or lower -Xmx",
         .follows_was = true},
    [CAUSE_OOM_KILLER] =
        {"oom-killer",
         .what = "killed by the kernel's OOM killer; free memory on its host or lower -Xmx",
         .follows_was = true},
    [CAUSE_DISK_FULL] = {"disk-full",
                         .what = "its disk is full; free some space, but delete no journal file"},
    [CAUSE_PERMISSIONS] = {"permissions",
                           .what =
                               "it was denied access to a file; correct the file's permissions"},
    [CAUSE_PORT_IN_USE] = {"port-in-use",
                           .what = "its port is in use; `ss -ltnp` shows which process has it"},
    [CAUSE_BAD_XML] = {"bad-xml", .what = "its XML configuration does not load; correct it"},
    [CAUSE_JOURNAL_MISSING] = {"journal-missing", .what = "a journal file is missing",
                               .is_store_damage = true},
    [CAUSE_JOURNAL_DAMAGED] = {"journal-damaged", .what = "a journal file is damaged",
                               .is_store_damage = true},
    [CAUSE_JAVA_OUT_OF_MEMORY] = {"java-out-of-memory",
                                  .what = "Java ran out of memory; raise -Xmx"},
    [CAUSE_INDEX_DAMAGED] = {"index-damaged", .what = "its index is damaged",
                             .is_store_damage = true},
    [CAUSE_STORE_DAMAGED] = {"store-damaged",
                             .what =
                                 "its index does not match its journal, and either may be damaged",
                             .is_store_damage = true},
    [CAUSE_DATABASE_ERROR] = {"database-error",
                              .what = "a write to its database failed; check the database"},
    [CAUSE_FAIL_IF_LOCKED] =
        {"fail-if-locked",
         .what =
             "the lock was taken, and failIfLocked keeps it from waiting; remove that attribute"},
    [CAUSE_START_ASYNC] = {"start-async",
                           .what = "ended by startAsync, under which a broker waits for only 10 "
                                   "minutes; remove that attribute",
                           .follows_was = true},
    [CAUSE_LOCK_LOST] = {"lock-lost", .what = "it lost the lock"},
    [CAUSE_STORE_IO_ERROR] = {"store-io-error",
                              .what = "its store gave an I/O error; check the mount"},
    [CAUSE_START_FAILED] = {"start-failed", .what = "its log has the error"},
    [CAUSE_STOPPED_CLEANLY] = {"stopped-cleanly", .what = "stopped cleanly", .follows_was = true},
    [CAUSE_KILLED] = {"killed", .what = "killed or crashed, for no known reason",
                      .follows_was = true},
    [CAUSE_ENDED_WAITING] = {"ended-waiting", .what = "ended as a standby, which logs no stop",
                             .follows_was = true},
};

static const char *summary_of(const BrokerFacts *facts, BrokerRun run, BrokerExit broker_exit)
{
    const char *what = CAUSE_TEXTS[broker_exit.cause].what,
               *kernel_problem = facts->observed->log->events->kernel_problem;
    if (cause_is_harmless(broker_exit.cause))
        return what;
    /* The broker installs the shutdown hook that logs a stop only after it has opened the store. */
    if (broker_exit.cause == CAUSE_KILLED && run.items[0].kind == EVENT_BOOT &&
        !run_first(run, EVENT_STARTED))
        what = "stopped or killed before it became active, for no known reason";
    if (broker_exit.cause == CAUSE_KILLED && kernel_problem)
        return arena_printf(facts->arena, "was %s; %s", what, kernel_problem);
    if (CAUSE_TEXTS[broker_exit.cause].follows_was)
        return arena_printf(facts->arena, "was %s%s", broker_exit.by_time_alone ? "probably " : "",
                            what);
    bool started = run_first(run, EVENT_STARTED) || run.items[0].kind != EVENT_BOOT;
    return arena_printf(
        facts->arena, "%s: %s",
        started && !run_first(run, EVENT_START_FAILED) ? "stopped" : "failed to start", what);
}

static Diagnosis *diagnosis_new(Arena *arena, const char *cause, const char *summary,
                                const Event *line)
{
    Diagnosis *diagnosis = ARENA_NEW(arena, Diagnosis);
    *diagnosis = (Diagnosis){cause, summary, .at = line ? line->at : UNKNOWN};
    if (line)
        diagnosis->quote = line->cause && !strstr(line->text, line->cause)
                               ? arena_printf(arena, "%s; caused by %s", line->text, line->cause)
                               : line->text;
    return diagnosis;
}

static bool is_recent(WallTime then, WallTime now, Millis limit)
{
    return known(then) && known(now) && now - then <= limit;
}

/* Counts the failed runs in a row that end with `run`. An earlier run counts if it failed too,
 * shortly before the next one began. */
static Number count_attempts(BrokerRun earlier, BrokerRun run)
{
    Number attempts = 1;
    for (; attempts < MAX_ATTEMPTS; attempts++) {
        BrokerRun before = runs_take_last(&earlier);
        WallTime booted = run.items[0].at;
        bool lasted =
            run_first(run, EVENT_STARTED) && !is_recent(booted, run_last_line(run)->at, LOOP_GAP);
        if (!before.count || lasted || !is_recent(run_last_line(before)->at, booted, LOOP_GAP) ||
            cause_is_harmless(exit_of(before, booted, (ProcessRef){0}).cause))
            break;
        run = before;
    }
    return attempts;
}

/* Refines the cause with what activemq.xml shows. With startAsync, a waiting JVM exits without
 * logging anything. */
static BrokerExit with_settings(const Installation *installation, BrokerRun run, WallTime over_by,
                                BrokerExit broker_exit)
{
    if (!installation)
        return broker_exit;
    if (broker_exit.cause == CAUSE_STORE_IO_ERROR && installation->xml.adapter == ADAPTER_JDBC)
        broker_exit.cause = CAUSE_DATABASE_ERROR;
    WallTime booted = run.items[0].at;
    if (broker_exit.cause == CAUSE_ENDED_WAITING && installation_limits_wait(installation) &&
        known(booted) && known(over_by) && over_by - booted >= ASYNC_START_LIMIT)
        return (BrokerExit){CAUSE_START_ASYNC, run_last_line(run), .by_time_alone = true};
    return broker_exit;
}

/* Sets the diagnosis for `run`, and returns the cause. `loop_is_over` means that a later run has
 * got past the point of the crashes. */
static ExitCause diagnose(BrokerFacts *facts, BrokerRun earlier, BrokerRun run, WallTime over_by,
                          bool loop_is_over)
{
    BrokerExit broker_exit = with_settings(facts->table->installation, run, over_by,
                                           exit_of(run, over_by, facts->table->last_process));
    Diagnosis *diagnosis = diagnosis_new(facts->arena, CAUSE_TEXTS[broker_exit.cause].word,
                                         summary_of(facts, run, broker_exit), broker_exit.shown_by);
    if (!cause_is_harmless(broker_exit.cause))
        diagnosis->attempts = count_attempts(earlier, run);
    diagnosis->crash_loop = !loop_is_over && diagnosis->attempts >= LOOP_ATTEMPTS &&
                            is_recent(run_last_line(run)->at, facts->table->clock, LOOP_GAP);

    facts->diagnosis = diagnosis;
    return broker_exit.cause;
}

static void add_crash_loop_to_reason(BrokerFacts *facts)
{
    facts->why = arena_printf(facts->arena, "%s (crash-looping, %" PRId64 " times in a row: it %s)",
                              facts->why, facts->diagnosis->attempts, facts->diagnosis->summary);
}

static void diagnose_ended(BrokerFacts *facts, BrokerRun earlier, BrokerRun run,
                           BrokerRun *failed_opening)
{
    ExitCause cause = diagnose(facts, earlier, run, facts->table->clock, false);
    if (cause_is_harmless(cause))
        return;
    if (!run_first(run, EVENT_STARTED) &&
        (CAUSE_TEXTS[cause].is_store_damage || run_unfinished_replay(run)))
        *failed_opening = run;
    if (facts->diagnosis->crash_loop)
        add_crash_loop_to_reason(facts);
    else if (cause != CAUSE_KILLED || failed_opening->count)
        facts->why =
            arena_printf(facts->arena, "%s %s", facts->config->name, facts->diagnosis->summary);
}

static void diagnose_automatic_rebuild(BrokerFacts *facts, const Event *line)
{
    bool done = facts->role == ROLE_ACTIVE;
    /* The broker reports an index that it may not write as corrupted. */
    bool denied = event_contains(line, "Permission denied");
    const char *summary = arena_printf(facts->arena, "%s its index, and %s%s",
                                       denied ? "was denied access to" : "could not load",
                                       done ? "rebuilt it" : "is rebuilding it",
                                       denied ? "; check who owns the store's files" : "");
    facts->diagnosis = diagnosis_new(
        facts->arena, CAUSE_TEXTS[denied ? CAUSE_PERMISSIONS : CAUSE_INDEX_DAMAGED].word, summary,
        line);
}

/* Whether the current attempt has been recovering for much longer than the previous one lasted. */
static bool has_got_further(const BrokerFacts *facts, BrokerRun before, WallTime booted)
{
    WallTime last_booted = before.items[0].at;
    return facts->role == ROLE_RECOVERING && exit_announcement(before) &&
           !run_first(before, EVENT_STARTED) && known(last_booted) &&
           !is_recent(booted, facts->table->clock,
                      2 * (run_last_line(before)->at - last_booted) + MINUTE);
}

/* `current` is empty while the new process has logged nothing. */
static void diagnose_restarted(BrokerFacts *facts, BrokerRun earlier, BrokerRun current)
{
    WallTime booted = current.count ? current.items[0].at : facts->main.process->id->started_at;
    bool is_up = facts->role == ROLE_ACTIVE || facts->role == ROLE_STANDBY;
    const Event *rebuild = automatic_index_rebuild(current);
    BrokerRun before = runs_take_last(&earlier);
    if (before.count && (facts->role == ROLE_RECOVERING ||
                         is_recent(booted, facts->table->clock, REPORT_RESTART_FOR)))
        diagnose(facts, earlier, before, booted, has_got_further(facts, before, booted));
    if (facts->diagnosis && facts->diagnosis->crash_loop)
        add_crash_loop_to_reason(facts);
    else if (rebuild && (!is_up || is_recent(rebuild->at, facts->table->clock, REPORT_RESTART_FOR)))
        diagnose_automatic_rebuild(facts, rebuild);
}

/* A JVM can fail before it logs anything. The last run in the log then says nothing about the
 * failure. */
static bool has_died_unlogged(const BrokerFacts *facts, BrokerRun run)
{
    ProcessRef last_process = facts->table->last_process;
    return last_process.pid && known(last_process.started_at) &&
           last_process.started_at > run_last_line(run)->at;
}

static void diagnose_down(BrokerFacts *facts, BrokerRun earlier, BrokerRun run,
                          BrokerRun *failed_opening)
{
    if (run.count && !has_died_unlogged(facts, run)) {
        diagnose_ended(facts, earlier, run, failed_opening);
        return;
    }
    const LogTail *log = facts->observed->log;
    const char *why = log && log->reading.error.kind ? log->reading.error.text
                      : log ? "its log does not show its last start; see the JVM's own output"
                            : "its log was not found; set `log`";
    facts->diagnosis =
        diagnosis_new(facts->arena, "unknown",
                      arena_printf(facts->arena, "is down for no known reason: %s", why), NULL);
}

static bool has_failed(const BrokerFacts *facts, BrokerRun current)
{
    return facts->role != ROLE_ACTIVE && exit_announcement(current) &&
           exit_of(current, facts->table->clock, (ProcessRef){0}).cause < CAUSE_STOPPED_CLEANLY;
}

void diagnosis_judge(BrokerFacts *facts, BrokerRun *failed_opening)
{
    if (!facts->table || facts->role == ROLE_UNKNOWN)
        return;
    BrokerRun all = runs_all(facts), earlier = all, last = runs_take_last(&earlier),
              current = runs_current(facts);
    if (facts->role == ROLE_DOWN)
        diagnose_down(facts, earlier, last, failed_opening);
    else if (has_failed(facts, current))
        diagnose_ended(facts, earlier, current, failed_opening);
    else if (facts->main.process && !exit_announcement(current) &&
             (current.count || facts->role == ROLE_STARTING))
        diagnose_restarted(facts, current.count ? earlier : all, current);
}

ExitCause diagnosis_store_damage(const Diagnosis *diagnosis)
{
    for (ExitCause cause = 0; cause < CAUSES; cause++)
        if (CAUSE_TEXTS[cause].is_store_damage &&
            str_equal(CAUSE_TEXTS[cause].word, diagnosis->cause))
            return cause;
    return CAUSES;
}

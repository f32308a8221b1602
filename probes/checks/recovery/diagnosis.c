#include "probes/checks/recovery/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/recovery/exit_cause.h"
#include "probes/checks/recovery/recovery_options.h"

enum {
    LOOP_ATTEMPTS = 3,
    LOOP_GAP = 10 * MINUTE, /* a broker that lasts this long has left the loop */
    NEWS_LASTS = HOUR,      /* for which a broker that is up again says why it was not */
    MOST_ATTEMPTS = 1000,   /* that are counted */
};

static const struct {
    const char *word;
    const char *what; /* follows "stopped:", unless it is a clause of its own */
    bool whole, of_store;
} WORDS[CAUSES] = {
    [CAUSE_CGROUP_LIMIT] =
        {"cgroup-limit",
         .what = "killed by the kernel at its cgroup's memory limit; raise the limit or lower -Xmx",
         .whole = true},
    [CAUSE_OOM_KILLER] =
        {"oom-killer",
         .what = "killed by the kernel's OOM killer; free memory on its host or lower -Xmx",
         .whole = true},
    [CAUSE_DISK_FULL] = {"disk-full",
                         .what = "its disk is full; make room, but delete no journal file"},
    [CAUSE_PERMISSIONS] = {"permissions", .what = "it was denied a file; give its user access"},
    [CAUSE_PORT_IN_USE] = {"port-in-use", .what = "its port is in use; `ss -ltnp` shows by what"},
    [CAUSE_BAD_XML] = {"bad-xml", .what = "its XML configuration does not load; correct it"},
    [CAUSE_JOURNAL_MISSING] = {"journal-missing", .what = "a journal file is missing",
                               .of_store = true},
    [CAUSE_JOURNAL_DAMAGED] = {"journal-damaged", .what = "a journal file is damaged",
                               .of_store = true},
    [CAUSE_JAVA_OUT_OF_MEMORY] = {"java-out-of-memory",
                                  .what = "Java ran out of memory; raise -Xmx"},
    [CAUSE_INDEX_DAMAGED] = {"index-damaged", .what = "its index is damaged", .of_store = true},
    [CAUSE_STORE_DAMAGED] = {"store-damaged",
                             .what =
                                 "its index does not fit its journal, and either may be damaged",
                             .of_store = true},
    [CAUSE_DATABASE_ERROR] = {"database-error",
                              .what = "a write to its database failed; check the database"},
    [CAUSE_FAIL_IF_LOCKED] = {"fail-if-locked",
                              .what = "the lock was taken, and failIfLocked keeps it from waiting; "
                                      "remove that attribute"},
    [CAUSE_START_ASYNC] = {"start-async",
                           .what = "ended by startAsync, under which a broker waits for only 10 "
                                   "minutes; remove that attribute",
                           .whole = true},
    [CAUSE_LOCK_LOST] = {"lock-lost", .what = "it lost the lock"},
    [CAUSE_STORE_IO_ERROR] = {"store-io-error",
                              .what = "its store gave an I/O error; check the mount"},
    [CAUSE_START_FAILED] = {"start-failed", .what = "its log has the error"},
    [CAUSE_STOPPED_CLEANLY] = {"stopped-cleanly", .what = "stopped cleanly", .whole = true},
    [CAUSE_KILLED] = {"killed", .what = "killed or crashed, with no cause seen", .whole = true},
    [CAUSE_ENDED_WAITING] = {"ended-waiting", .what = "ended as a standby, which logs no stop",
                             .whole = true},
};

static const char *summary_of(const BrokerFacts *c, BrokerRun run, BrokerExit ending)
{
    const char *what = WORDS[ending.cause].what, *unread = c->observed->log->events->kernel_problem;
    if (cause_is_harmless(ending.cause))
        return what;
    /* The hook that logs a stop is set only once the store is open. */
    if (ending.cause == CAUSE_KILLED && run.items[0].kind == EVENT_BOOT &&
        !run_first(run, EVENT_STARTED))
        what = "stopped or killed before it served, with no cause seen";
    if (ending.cause == CAUSE_KILLED && unread)
        return arena_printf(c->arena, "was %s; %s", what, unread);
    if (WORDS[ending.cause].whole)
        return arena_printf(c->arena, "was %s%s", ending.by_time_alone ? "probably " : "", what);
    bool started = run_first(run, EVENT_STARTED) || run.items[0].kind != EVENT_BOOT;
    return arena_printf(
        c->arena, "%s: %s",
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

/* `run` ended badly. Those before it count while each did too, soon before the next. */
static Number count_attempts(BrokerRun earlier, BrokerRun run)
{
    Number attempts = 1;
    for (; attempts < MOST_ATTEMPTS; attempts++) {
        BrokerRun before = runs_take_last(&earlier);
        WallTime booted = run.items[0].at;
        bool lasted =
            run_first(run, EVENT_STARTED) && !is_recent(booted, run_last_line(run)->at, LOOP_GAP);
        if (!before.count || lasted || !is_recent(run_last_line(before)->at, booted, LOOP_GAP) ||
            cause_is_harmless(ending_of(before, booted, (ProcessRef){0}).cause))
            break;
        run = before;
    }
    return attempts;
}

/* What activemq.xml adds to the log. Under startAsync the JVM exits without logging a word. */
static BrokerExit with_settings(const Installation *installation, BrokerRun run, WallTime over_by,
                                BrokerExit ending)
{
    if (!installation)
        return ending;
    if (ending.cause == CAUSE_STORE_IO_ERROR && installation->xml.adapter == ADAPTER_JDBC)
        ending.cause = CAUSE_DATABASE_ERROR;
    WallTime booted = run.items[0].at;
    if (ending.cause == CAUSE_ENDED_WAITING && installation_limits_wait(installation) &&
        known(booted) && known(over_by) && over_by - booted >= ASYNC_START_LIMIT)
        return (BrokerExit){CAUSE_START_ASYNC, run_last_line(run), .by_time_alone = true};
    return ending;
}

/* Gives the cause. `loop_left` says that a later run has shown a crash loop to be over. */
static ExitCause diagnose(BrokerFacts *c, BrokerRun earlier, BrokerRun run, WallTime over_by,
                          bool loop_left)
{
    BrokerExit ending = with_settings(c->table->installation, run, over_by,
                                      ending_of(run, over_by, c->table->last_process));
    Diagnosis *diagnosis = diagnosis_new(c->arena, WORDS[ending.cause].word,
                                         summary_of(c, run, ending), ending.shown_by);
    if (!cause_is_harmless(ending.cause))
        diagnosis->attempts = count_attempts(earlier, run);
    diagnosis->crash_loop = !loop_left && diagnosis->attempts >= LOOP_ATTEMPTS &&
                            is_recent(run_last_line(run)->at, c->table->clock, LOOP_GAP);

    c->diagnosis = diagnosis;
    return ending.cause;
}

static void tell_of_loop(BrokerFacts *c)
{
    c->why = arena_printf(c->arena, "%s (crash-looping, %" PRId64 " times in a row: it %s)", c->why,
                          c->diagnosis->attempts, c->diagnosis->summary);
}

static void judge_ended(BrokerFacts *c, BrokerRun earlier, BrokerRun run, BrokerRun *failed_opening)
{
    ExitCause cause = diagnose(c, earlier, run, c->table->clock, false);
    if (cause_is_harmless(cause))
        return;
    if (!run_first(run, EVENT_STARTED) && (WORDS[cause].of_store || run_open_replay(run)))
        *failed_opening = run;
    if (c->diagnosis->crash_loop)
        tell_of_loop(c);
    else if (cause != CAUSE_KILLED || failed_opening->count)
        c->why = arena_printf(c->arena, "%s %s", c->config->name, c->diagnosis->summary);
}

static void judge_self_repair(BrokerFacts *c, const Event *line)
{
    bool done = c->role == ROLE_ACTIVE;
    /* The broker calls an index that it may not write corrupted. */
    bool denied = event_says(line, "Permission denied");
    const char *summary =
        arena_printf(c->arena, "%s its index, and %s%s", denied ? "was denied" : "could not load",
                     done ? "rebuilt it" : "is rebuilding it",
                     denied ? "; check who owns the store's files" : "");
    c->diagnosis = diagnosis_new(
        c->arena, WORDS[denied ? CAUSE_PERMISSIONS : CAUSE_INDEX_DAMAGED].word, summary, line);
}

/* Whether this try has been at the store for longer than the last one lived, by a good margin. */
static bool has_got_further(const BrokerFacts *c, BrokerRun before, WallTime booted)
{
    WallTime last_booted = before.items[0].at;
    return c->role == ROLE_RECOVERING && ending_announced(before) &&
           !run_first(before, EVENT_STARTED) && known(last_booted) &&
           !is_recent(booted, c->table->clock,
                      2 * (run_last_line(before)->at - last_booted) + MINUTE);
}

/* `current` is empty while the new process has logged nothing. */
static void judge_restarted(BrokerFacts *c, BrokerRun earlier, BrokerRun current)
{
    WallTime booted = current.count ? current.items[0].at : c->main.process->id->started_at;
    bool is_up = c->role == ROLE_ACTIVE || c->role == ROLE_STANDBY;
    const Event *repair = ending_averted(current);
    BrokerRun before = runs_take_last(&earlier);
    if (before.count &&
        (c->role == ROLE_RECOVERING || is_recent(booted, c->table->clock, NEWS_LASTS)))
        diagnose(c, earlier, before, booted, has_got_further(c, before, booted));
    if (c->diagnosis && c->diagnosis->crash_loop)
        tell_of_loop(c);
    else if (repair && (!is_up || is_recent(repair->at, c->table->clock, NEWS_LASTS)))
        judge_self_repair(c, repair);
}

/* A JVM may fail before it can log, and the run before it is then not to blame. */
static bool has_died_unlogged(const BrokerFacts *c, BrokerRun run)
{
    ProcessRef last_process = c->table->last_process;
    return last_process.pid && known(last_process.started_at) &&
           last_process.started_at > run_last_line(run)->at;
}

static void judge_down(BrokerFacts *c, BrokerRun earlier, BrokerRun run, BrokerRun *failed_opening)
{
    if (run.count && !has_died_unlogged(c, run)) {
        judge_ended(c, earlier, run, failed_opening);
        return;
    }
    const LogTail *log = c->observed->log;
    const char *why = log && log->reading.error.kind ? log->reading.error.text
                      : log ? "its log does not tell of its last start; see the JVM's own output"
                            : "its log was not found; set `log`";
    c->diagnosis = diagnosis_new(
        c->arena, "unknown", arena_printf(c->arena, "is down for no known reason: %s", why), NULL);
}

static bool has_failed(const BrokerFacts *c, BrokerRun current)
{
    return c->role != ROLE_ACTIVE && ending_announced(current) &&
           ending_of(current, c->table->clock, (ProcessRef){0}).cause < CAUSE_STOPPED_CLEANLY;
}

/* Nobody should be sent to operate on a store that a broker is serving from. */
static void offer_recovery_options(BrokerFacts *c, const BrokerFacts *peer)
{
    if (!c->diagnosis || peer->role == ROLE_ACTIVE ||
        (c->role == ROLE_ACTIVE && !c->diagnosis->crash_loop))
        return;
    for (ExitCause cause = 0; cause < CAUSES; cause++)
        if (WORDS[cause].of_store && str_equal(WORDS[cause].word, c->diagnosis->cause))
            recovery_options_list(c->diagnosis, c, peer, cause);
}

void diagnosis_judge(BrokerFacts *c, const BrokerFacts *peer, BrokerRun *failed_opening)
{
    if (!c->table || c->role == ROLE_UNKNOWN)
        return;
    BrokerRun all = runs_all(c), earlier = all, last = runs_take_last(&earlier),
              current = runs_current(c);
    if (c->role == ROLE_DOWN)
        judge_down(c, earlier, last, failed_opening);
    else if (has_failed(c, current))
        judge_ended(c, earlier, current, failed_opening);
    else if (c->main.process && !ending_announced(current) &&
             (current.count || c->role == ROLE_STARTING))
        judge_restarted(c, current.count ? earlier : all, current);
    offer_recovery_options(c, peer);
}

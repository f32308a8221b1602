#include "probes/checks/recovery/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/advice.h"

/* In order of precedence: if a run shows several causes, the first in this list is reported. */
typedef enum {
    CAUSE_CGROUP_LIMIT,
    CAUSE_OOM_KILLER,
    CAUSE_DISK_FULL,
    CAUSE_PERMISSIONS,
    CAUSE_PORT_IN_USE,
    CAUSE_BAD_XML,
    CAUSE_JOURNAL_MISSING,
    CAUSE_JOURNAL_DAMAGED,
    CAUSE_JAVA_OUT_OF_MEMORY,
    CAUSE_INDEX_DAMAGED,
    CAUSE_STORE_DAMAGED,
    CAUSE_DATABASE_ERROR,
    CAUSE_LOCK_LOST,
    CAUSE_STORE_IO_ERROR,
    CAUSE_FAIL_IF_LOCKED,
    CAUSE_START_ASYNC,
    CAUSE_START_FAILED,
    CAUSE_STOPPED_CLEANLY,
    CAUSE_KILLED,
    CAUSE_ENDED_WAITING, /* a standby logs no stop, so it was stopped or killed */
    CAUSES,
} ExitCause;

/* The causes that mean damage to the store, as bits of a set. */
enum {
    BAD_INDEX = 1 << CAUSE_INDEX_DAMAGED,
    MISMATCH = 1 << CAUSE_STORE_DAMAGED,
    BAD_JOURNAL = 1 << CAUSE_JOURNAL_DAMAGED,
    MISSING_JOURNAL = 1 << CAUSE_JOURNAL_MISSING,
    ANY_DAMAGE = BAD_INDEX | MISMATCH | BAD_JOURNAL | MISSING_JOURNAL,
};

typedef struct {
    ExitCause cause;
    const Event *shown_by; /* NULL if the end was not logged */
    bool by_time_alone;    /* only the time matches, as when the kernel killed some JVM then */
} BrokerExit;

static bool cause_is_harmless(ExitCause cause)
{
    return cause == CAUSE_STOPPED_CLEANLY || cause == CAUSE_ENDED_WAITING;
}

enum {
    STOP_FOLLOWS_WITHIN = 10 * SECOND, /* an error that stops the broker does so at once */
    DEATH_FOLLOWS_WITHIN = 2 * MINUTE,
    BOOT_LOGGED_WITHIN = 2 * MINUTE, /* of its JVM's start */
    CLOCK_SLACK = 2 * SECOND,
    LOOP_ATTEMPTS = 3,
    LOOP_GAP = 10 * MINUTE,    /* a broker that runs this long has left the crash loop */
    REPORT_RESTART_FOR = HOUR, /* how long a restarted broker still shows its last exit */
    MAX_ATTEMPTS = 1000,       /* counting stops here */
};

#define NO_SIGN EVENT_KINDS

/* A text that describes an error follows "stopped:" or "failed to start:". */
static const struct {
    const char *word;
    EventKind sign; /* in the broker's log */
    const char *what;
} EXITS[CAUSES] = {
    [CAUSE_CGROUP_LIMIT] =
        {"cgroup-limit", NO_SIGN,
         "was killed by the kernel at its cgroup's memory limit; raise the limit or lower -Xmx"},
    [CAUSE_OOM_KILLER] =
        {"oom-killer", NO_SIGN,
         "was killed by the kernel's OOM killer; free memory on its host or lower -Xmx"},
    [CAUSE_DISK_FULL] = {"disk-full", EVENT_DISK_FULL,
                         "its disk is full; free some space, but delete no journal file"},
    [CAUSE_PERMISSIONS] = {"permissions", EVENT_PERMISSION_DENIED,
                           "it was denied access to a file; correct the file's permissions"},
    [CAUSE_PORT_IN_USE] = {"port-in-use", EVENT_PORT_IN_USE,
                           "its port is in use; `ss -ltnp` shows which process has it"},
    [CAUSE_BAD_XML] = {"bad-xml", EVENT_BAD_XML, "its XML configuration does not load; correct it"},
    [CAUSE_JOURNAL_MISSING] = {"journal-missing", EVENT_JOURNAL_MISSING,
                               "a journal file is missing"},
    [CAUSE_JOURNAL_DAMAGED] = {"journal-damaged", EVENT_JOURNAL_DAMAGED,
                               "a journal file is damaged"},
    [CAUSE_JAVA_OUT_OF_MEMORY] = {"java-out-of-memory", EVENT_JAVA_OUT_OF_MEMORY,
                                  "Java ran out of memory; raise -Xmx"},
    [CAUSE_INDEX_DAMAGED] = {"index-damaged", EVENT_INDEX_DAMAGED, "its index is damaged"},
    [CAUSE_STORE_DAMAGED] = {"store-damaged", EVENT_STORE_DAMAGED,
                             "its index does not match its journal, and either may be damaged"},
    [CAUSE_DATABASE_ERROR] = {"database-error", EVENT_DATABASE_ERROR,
                              "a write to its database failed; check the database"},
    [CAUSE_FAIL_IF_LOCKED] =
        {"fail-if-locked", EVENT_ALREADY_LOCKED,
         "the lock was taken, and failIfLocked keeps it from waiting; remove that attribute"},
    [CAUSE_START_ASYNC] = {"start-async", EVENT_START_TIMED_OUT,
                           "was ended by startAsync, under which a broker waits for only 10 "
                           "minutes; remove that attribute"},
    [CAUSE_LOCK_LOST] = {"lock-lost", EVENT_LOCK_LOST, "it lost the lock"},
    [CAUSE_STORE_IO_ERROR] = {"store-io-error", EVENT_STORE_IO_ERROR,
                              "its store gave an I/O error; check the mount"},
    [CAUSE_START_FAILED] = {"start-failed", EVENT_START_FAILED, "its log has the error"},
    [CAUSE_STOPPED_CLEANLY] = {"stopped-cleanly", NO_SIGN, "stopped cleanly"},
    [CAUSE_KILLED] = {"killed", NO_SIGN, "was killed or crashed, for no known reason"},
    [CAUSE_ENDED_WAITING] = {"ended-waiting", NO_SIGN, "ended as a standby, which logs no stop"},
};

static bool is_automatic_rebuild(const Event *event)
{
    return event->kind == EVENT_INDEX_DAMAGED &&
           event_contains(event, "Recovering the index through journal replay");
}

/* The first line in which the run reported a shutdown or a failed start, or NULL. */
static const Event *exit_announcement(BrokerRun run)
{
    FOR_EACH (const Event, event, run)
        if (event->kind == EVENT_STOPPING || event->kind == EVENT_STOPPED ||
            event->kind == EVENT_START_FAILED)
            return event;
    return NULL;
}

/* The line in which the broker says that it discards a damaged index to rebuild it, or NULL. */
static const Event *automatic_index_rebuild(BrokerRun run)
{
    FOR_EACH (const Event, event, run)
        if (is_automatic_rebuild(event))
            return event;
    return NULL;
}

/* Returns CAUSES if the event is no reason for a broker to stop. */
static ExitCause cause_in(BrokerRun run, const Event *event)
{
    if (is_automatic_rebuild(event))
        return CAUSES;
    /* A rebuild has no old index that could be at fault. */
    const Event *began = event->kind == EVENT_STORE_DAMAGED ? run_unfinished_replay(run) : NULL;
    if (began && replay_is_rebuild(began))
        return CAUSE_JOURNAL_DAMAGED;
    /* If the file had been missing, an earlier line would have said so. */
    if (event->kind == EVENT_STORE_DAMAGED && event_contains(event, "missing/corrupt"))
        return CAUSE_JOURNAL_DAMAGED;
    for (ExitCause cause = 0; cause < CAUSES; cause++)
        if (EXITS[cause].sign == event->kind)
            return cause;
    return CAUSES;
}

static bool is_within(WallTime from, WallTime to, Millis limit)
{
    return known(from) && known(to) && to - from <= limit;
}

/* An error that the broker survived is not the cause of its exit. */
static bool could_have_ended(BrokerRun run, const Event *event, const Event *end, WallTime over_by)
{
    const Event *started = run_last(run, EVENT_STARTED);
    if (started && event < started)
        return false;
    if (!end)
        return is_within(event->at, over_by, DEATH_FOLLOWS_WITHIN) ||
               (!started && event == run_last_line(run));
    if (end->kind == EVENT_START_FAILED)
        return true;
    return event < end && is_within(event->at, end->at, STOP_FOLLOWS_WITHIN);
}

static BrokerExit by_broker_log(BrokerRun run, const Event *end, WallTime over_by)
{
    const Event *stopped = run_last(run, EVENT_STOPPED);
    BrokerExit result = {stopped ? CAUSE_STOPPED_CLEANLY : CAUSE_KILLED, .shown_by = stopped};
    if (run_last_line(run)->kind == EVENT_WAITING)
        result.cause = CAUSE_ENDED_WAITING;
    FOR_EACH (const Event, event, run) {
        ExitCause cause = event->source == FROM_LOG ? cause_in(run, event) : CAUSES;
        if (cause < result.cause && could_have_ended(run, event, end, over_by))
            result = (BrokerExit){cause, .shown_by = event};
    }
    return result;
}

/* Whether `process` is known to be the run's JVM. If the broker restarted inside its JVM, the
 * process is older than the run, and its pid is not relied on. */
static bool is_process_of(BrokerRun run, ProcessRef process)
{
    WallTime booted = run.items[0].at;
    return process.pid && known(process.started_at) && known(booted) &&
           process.started_at <= booted + CLOCK_SLACK &&
           (run.items[0].kind != EVENT_BOOT || booted - process.started_at <= BOOT_LOGGED_WITHIN);
}

static BrokerExit by_kernel(BrokerRun run, ProcessRef process)
{
    bool pid_known = is_process_of(run, process);
    WallTime last_alive = run_last_line(run)->at;
    BrokerExit result = {.cause = CAUSES};
    FOR_EACH (const Event, event, run) {
        if (event->kind != EVENT_OOM_KILL && event->kind != EVENT_CGROUP_OOM_KILL)
            continue;
        ExitCause cause = event->kind == EVENT_OOM_KILL ? CAUSE_OOM_KILLER : CAUSE_CGROUP_LIMIT;
        bool is_after = known(event->at) && event->at + CLOCK_SLACK >= last_alive;
        bool by_pid = process.pid && event->count == process.pid;
        if (is_after && (by_pid || (!pid_known && event_contains(event, "java"))) &&
            cause < result.cause)
            result = (BrokerExit){cause, event, !by_pid};
    }
    return result;
}

/* The run must not be empty, and ended no later than `over_by`. `process` is the broker's last
 * process that is known to have exited, which need not be this run's. */
static BrokerExit exit_of(BrokerRun run, WallTime over_by, ProcessRef process)
{
    /* If a later bean fails, such as Jetty, the broker first stops cleanly and then says why. */
    const Event *failure = run_first(run, EVENT_START_FAILED);
    BrokerExit result = by_broker_log(run, failure ? failure : exit_announcement(run), over_by);
    if (run_last(run, EVENT_STOPPED))
        return result;
    BrokerExit kill = by_kernel(run, process);
    return kill.shown_by && (!kill.by_time_alone || !result.shown_by) ? kill : result;
}

static const char *summary_of(const BrokerFacts *facts, BrokerRun run, BrokerExit ending)
{
    const char *what = EXITS[ending.cause].what;
    const char *kernel_problem = facts->observed->log->events->kernel_problem;
    bool started = run_first(run, EVENT_STARTED) || run.items[0].kind != EVENT_BOOT;
    if (cause_is_harmless(ending.cause))
        return what;
    /* The broker installs the shutdown hook that logs a stop only after it has opened the store. */
    if (ending.cause == CAUSE_KILLED && !started)
        what = "was stopped or killed before it became active, for no known reason";
    if (ending.cause == CAUSE_KILLED && kernel_problem)
        return arena_printf(facts->arena, "%s; %s", what, kernel_problem);
    const char *how = str_after(what, "was ");
    if (how)
        return ending.by_time_alone ? arena_printf(facts->arena, "was probably %s", how) : what;
    bool stopped = started && !run_first(run, EVENT_START_FAILED);
    return arena_printf(facts->arena, "%s: %s", stopped ? "stopped" : "failed to start", what);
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

/* Counts the failed runs in a row that end with `run`. An earlier run counts if it failed too,
 * shortly before the next one began. */
static Number count_attempts(BrokerRun earlier, BrokerRun run)
{
    Number attempts = 1;
    for (; attempts < MAX_ATTEMPTS; attempts++) {
        BrokerRun before = runs_take_last(&earlier);
        WallTime booted = run.items[0].at;
        bool lasted =
            run_first(run, EVENT_STARTED) && !is_within(booted, run_last_line(run)->at, LOOP_GAP);
        if (!before.count || lasted || !is_within(run_last_line(before)->at, booted, LOOP_GAP) ||
            cause_is_harmless(exit_of(before, booted, (ProcessRef){0}).cause))
            break;
        run = before;
    }
    return attempts;
}

/* Refines the cause by activemq.xml. With startAsync, a waiting JVM exits and logs nothing. */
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

/* Sets the diagnosis for `run`, and returns the cause. `loop_is_over` means that a later run has
 * got past the point of the crashes. */
static ExitCause diagnose(BrokerFacts *facts, BrokerRun earlier, BrokerRun run, WallTime over_by,
                          bool loop_is_over)
{
    BrokerExit ending = with_settings(facts->table->installation, run, over_by,
                                      exit_of(run, over_by, facts->table->last_process));
    Diagnosis *diagnosis = diagnosis_new(facts->arena, EXITS[ending.cause].word,
                                         summary_of(facts, run, ending), ending.shown_by);
    if (!cause_is_harmless(ending.cause))
        diagnosis->attempts = count_attempts(earlier, run);
    diagnosis->crash_loop = !loop_is_over && diagnosis->attempts >= LOOP_ATTEMPTS &&
                            is_within(run_last_line(run)->at, facts->table->clock, LOOP_GAP);
    facts->diagnosis = diagnosis;
    return ending.cause;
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
        ((ANY_DAMAGE & 1U << cause) || run_unfinished_replay(run)))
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
        facts->arena, EXITS[denied ? CAUSE_PERMISSIONS : CAUSE_INDEX_DAMAGED].word, summary, line);
}

/* Whether the current attempt has been recovering for much longer than the previous one lasted. */
static bool has_got_further(const BrokerFacts *facts, BrokerRun before, WallTime booted)
{
    WallTime last_booted = before.items[0].at;
    return facts->role == ROLE_RECOVERING && exit_announcement(before) &&
           !run_first(before, EVENT_STARTED) && known(last_booted) &&
           !is_within(booted, facts->table->clock,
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
                         is_within(booted, facts->table->clock, REPORT_RESTART_FOR)))
        diagnose(facts, earlier, before, booted, has_got_further(facts, before, booted));
    if (facts->diagnosis && facts->diagnosis->crash_loop)
        add_crash_loop_to_reason(facts);
    else if (rebuild && (!is_up || is_within(rebuild->at, facts->table->clock, REPORT_RESTART_FOR)))
        diagnose_automatic_rebuild(facts, rebuild);
}

/* A JVM can fail before it logs anything, and the last run in the log is then an older one. */
static bool has_died_unlogged(const BrokerFacts *facts, BrokerRun run)
{
    ProcessRef last_process = facts->table->last_process;
    return last_process.pid && known(last_process.started_at) &&
           last_process.started_at > run_last_line(run)->at;
}

static void diagnose_unlogged(BrokerFacts *facts)
{
    const LogTail *log = facts->observed->log;
    const char *why = log && log->reading.error.kind ? log->reading.error.text
                      : log ? "its log does not show its last start; see the JVM's own output"
                            : "its log was not found; set `log`";
    const char *summary = arena_printf(facts->arena, "is down for no known reason: %s", why);
    facts->diagnosis = diagnosis_new(facts->arena, "unknown", summary, NULL);
}

static bool has_failed(const BrokerFacts *facts, BrokerRun current)
{
    return facts->role != ROLE_ACTIVE && exit_announcement(current) &&
           exit_of(current, facts->table->clock, (ProcessRef){0}).cause < CAUSE_STOPPED_CLEANLY;
}

/* The event of the action that stopped the broker, if the broker has not started since; or NULL. */
static const Event *find_stop_by_action(const Snapshot *snapshot, size_t broker)
{
    const Event *stop = NULL;
    Events events = snapshot_events(snapshot);
    FOR_EACH (const Event, event, events) {
        if (event->broker == broker && event->kind == EVENT_ACTION)
            stop = event;
        else if (event->broker == broker &&
                 (event->kind == EVENT_BOOT || event->kind == EVENT_WAITING ||
                  event->kind == EVENT_STARTED ||
                  (event->kind == EVENT_ROLE && event->count == ROLE_STARTING)))
            stop = NULL;
    }
    return stop;
}

/* Any other cause says more than the stop does: the broker was failing before it was stopped. */
static bool shows_only_an_exit(const Diagnosis *diagnosis)
{
    static const ExitCause PLAIN[] = {CAUSE_STOPPED_CLEANLY, CAUSE_KILLED, CAUSE_ENDED_WAITING};
    for (size_t i = 0; i < COUNT_OF(PLAIN); i++)
        if (str_equal(diagnosis->cause, EXITS[PLAIN[i]].word))
            return !diagnosis->crash_loop;
    return false;
}

void diagnosis_note_stops_by_actions(Snapshot *snapshot)
{
    Arena *arena = shared_arena(snapshot);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        Broker *broker = &snapshot->brokers[i];
        if (broker->role != ROLE_DOWN || !broker->diagnosis ||
            !shows_only_an_exit(broker->diagnosis))
            continue;
        const Event *stop = find_stop_by_action(snapshot, i);
        if (!stop)
            continue;
        Diagnosis *diagnosis = ARENA_NEW(arena, Diagnosis);
        *diagnosis = *broker->diagnosis;
        diagnosis->summary = arena_strdup(arena, stop->text);
        diagnosis->attempts = 0;
        broker->diagnosis = diagnosis;
    }
}

void diagnosis_judge(BrokerFacts *facts, BrokerRun *failed_opening)
{
    if (!facts->table || facts->role == ROLE_UNKNOWN)
        return;
    BrokerRun all = runs_all(facts), earlier = all, last = runs_take_last(&earlier),
              current = runs_current(facts);
    if (facts->role == ROLE_DOWN && (!last.count || has_died_unlogged(facts, last)))
        diagnose_unlogged(facts);
    else if (facts->role == ROLE_DOWN)
        diagnose_ended(facts, earlier, last, failed_opening);
    else if (has_failed(facts, current))
        diagnose_ended(facts, earlier, current, failed_opening);
    else if (facts->main.process && !exit_announcement(current) &&
             (current.count || facts->role == ROLE_STARTING))
        diagnose_restarted(facts, current.count ? earlier : all, current);
}

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that OPTIONS is read */
typedef struct {
    unsigned causes;
    const char *title, *loss;
    const char *command; /* NULL if the operator does the work by hand */
    const char *text;
    bool needs_stop;      /* the command needs both brokers down */
    bool takes_store;     /* the command can be limited to one mKahaDB store */
    bool suits_contested; /* the option does not trust what two brokers have written */
} OptionTemplate;

static const RecoveryOption WAIT = {
    "wait", "nothing",
    "The broker is opening the store now. A restart would begin the replay again."};

static const OptionTemplate OPTIONS[] = {
    {MISSING_JOURNAL, "put the file back", "nothing",
     .text =
         "Copy the file in from the archive directory, a snapshot or a backup, keeping its owner.\n"
         "Do not rebuild the index: a rebuild silently drops the file's messages."},
    {BAD_INDEX | MISMATCH, "rebuild the index",
     "no message, if the journal is intact; deleted queues and subscriptions may come back",
     "amqtop rebuild-index",
     "The command checks the journal first, and backs up the old index. It does not fix a corrupt "
     "journal.",
     .takes_store = true},
    {MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "repair the journal",
     "the messages in damaged or missing ranges, which the report lists; messages acknowledged in "
     "those ranges are delivered again",
     "amqtop repair",
     "The command builds a new store from every intact batch, and keeps the old store.",
     .suits_contested = true},
    {ANY_DAMAGE, "restore a backup",
     "every message sent since the backup; messages consumed since then are delivered again",
     .text = "Move the journal and index files aside, and copy in all of the backup's files."},
    {MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "set the two recovery flags",
     "the messages in damaged or missing files; messages acknowledged in those files are delivered "
     "again",
     .text =
         "Set these on the store's <kahaDB>, start one broker, then remove them again:\n"
         "<kahaDB ... ignoreMissingJournalfiles=\"true\" checkForCorruptJournalFiles=\"true\"/>\n"
         "If left on, the first flag hides later losses and the second slows every start."},
    {ANY_DAMAGE, "discard the store", "every message and durable subscription in the store",
     "amqtop discard-store", "The command shows what would be lost, and moves the files aside.",
     .needs_stop = true, .takes_store = true, .suits_contested = true},
};

static const char *instructions_for(const AdviceContext *context, size_t index,
                                    const OptionTemplate *option)
{
    Arena *arena = context->arena;
    const Broker *brokers = context->snapshot->brokers;
    const char *store = brokers[index].paths.store;
    const Installation *installation = context->observed[index].table->installation;
    AdviceSteps steps = {0};
    if (!option->command || option->needs_stop) {
        /* The peer is stopped first, or it would take over. */
        const Broker *peer = snapshot_peer(context->snapshot, index);
        if (peer)
            *ARRAY_PUSH(arena, steps) = (AdviceStep){"amqtop stop NAME --hold", peer->name};
        *ARRAY_PUSH(arena, steps) = (AdviceStep){"amqtop stop NAME --hold", brokers[index].name};
    }
    const char *backup =
        arena_printf(arena, "Back up %s; never touch `lock`.", store ? store : "the store");
    ARRAY_PUSH(arena, steps)->text = option->command ? option->command : backup;
    ARRAY_PUSH(arena, steps)->text = option->text;
    if (option->takes_store && installation && installation->xml.adapter == ADAPTER_MKAHADB)
        ARRAY_PUSH(arena, steps)->text = "Add the name of a store to act on that store only.";
    return advice_list_steps(context, steps);
}

static const Diagnosis *with_options(const AdviceContext *context, size_t index, ExitCause cause)
{
    const Broker *broker = &context->snapshot->brokers[index];
    Diagnosis *diagnosis = ARENA_NEW(context->arena, Diagnosis);
    *diagnosis = *broker->diagnosis;
    diagnosis->recovery_options.count = 0;
    if (broker->recovery && broker->recovery->state == RECOVERY_ADVANCING && !diagnosis->crash_loop)
        *ARRAY_PUSH(context->arena, diagnosis->recovery_options) = WAIT;
    bool contested = context->snapshot->contested == YES;
    for (const OptionTemplate *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++)
        if (contested ? option->suits_contested : (option->causes & 1U << cause) != 0)
            *ARRAY_PUSH(context->arena, diagnosis->recovery_options) = (RecoveryOption){
                option->title, option->loss, instructions_for(context, index, option)};
    return diagnosis;
}

void recovery_options_update(const PairConfig *pair, Snapshot *snapshot,
                             const Observations observed[PAIR_SIZE])
{
    AdviceContext context = {shared_arena(snapshot), pair, snapshot, observed};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        Broker *broker = &snapshot->brokers[i];
        /* Nobody should be told to work on a store that an active broker is using. */
        const Broker *peer = snapshot_peer(snapshot, i);
        if (!broker->diagnosis || (peer && peer->role == ROLE_ACTIVE) ||
            (broker->role == ROLE_ACTIVE && !broker->diagnosis->crash_loop))
            continue;
        for (ExitCause cause = 0; cause < CAUSES; cause++)
            if ((ANY_DAMAGE & 1U << cause) &&
                str_equal(EXITS[cause].word, broker->diagnosis->cause))
                broker->diagnosis = with_options(&context, i, cause);
    }
}

/* Estimates how far a broker has come in opening its store.
 *
 * KahaDB replays its journal files in order, so the position in the journal gives the progress. The
 * best source is /proc: the journal file that the JVM has open, and the offset in that file. If
 * /proc/PID/fd is not readable, the log gives a position once in 100,000 records.
 *
 * For example, the journal is db-2.log (30 MiB), db-9.log (30 MiB) and db-10.log (40 MiB). The
 * replay began at the start of db-2.log, and the JVM is 10 MiB into db-9.log. Then 40 of 100 MiB
 * are done. A replay that began at db-9.log would have done 10 of 70 MiB. With mKahaDB, stores that
 * are already open add to the bytes done, and stores that still lack an index add to the bytes
 * left. */
#include "probes/checks/recovery/recovery.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/recovery/diagnosis.h"

enum {
    BLOCK = 64 << 10,   /* used sizes are known only to a filesystem block */
    STEADY_SECONDS = 3, /* of samples, before their rate replaces the overall rate */
    MAX_ETA = 20 * DAY,
};

typedef struct {
    const BrokerFacts *facts;
    BrokerRun run;
    const Event *began, *logged; /* the current replay's first and last log line, or NULL */
    const Journals *journals;
    const ActivitySample *sample; /* the latest; NULL if the open files are not readable */
    const OpenStore *open;        /* the store that is being opened, or NULL */
    const Journal *journal;       /* the journal files of that store, or NULL */
    bool checking;                /* the broker checks every journal file before the index */
} Progress;

static void add_evidence(const BrokerFacts *facts, const char *format, ...) PRINTF_LIKE(2, 3);
static void add_evidence(const BrokerFacts *facts, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *ARRAY_PUSH(facts->arena, facts->recovery->evidence) =
        arena_vprintf(facts->arena, format, args);
    va_end(args);
}

static const Journal *journal_in(const Journals *journals, const char *directory)
{
    return journals ? FIND(&directory, journals->stores, name_compare) : NULL;
}

static Number bytes_before(const Journal *journal, Location at)
{
    size_t low = 0, high = journal->files.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (journal->files.items[middle].id < at.file)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == journal->files.count)
        return journal->bytes;
    const JournalFile *file = &journal->files.items[low];
    return file->before + (file->id == at.file ? MAX(MIN(at.offset, file->bytes), 0) : 0);
}

static Number bytes_before_line(const Journal *journal, const Event *event)
{
    return event && known(event->file)
               ? bytes_before(journal, (Location){event->file, event->offset})
               : 0;
}

static bool is_checking(const OpenStore *store)
{
    return !known(store->index_fd) && store->journals > 1;
}

/* A journal check keeps the files that it has read open, so its position is in the highest open
 * file. A replay closes them, but may also have the newest file open, so its position is in the
 * lowest. */
static Number bytes_reached(const Journal *journal, const OpenStore *store)
{
    if (is_checking(store))
        return bytes_before(journal, store->highest);
    return known(store->index_fd) && store->journals ? bytes_before(journal, store->lowest) : 0;
}

/* A finished store stays open at its end, so the one with the most bytes left is in progress. */
static void find_open_store(Progress *progress)
{
    Number most = 0;
    FOR_EACH (const OpenStore, store, progress->sample->stores) {
        const Journal *journal = journal_in(progress->journals, store->directory);
        if (!journal)
            continue;
        Number left = (journal->bytes - bytes_reached(journal, store)) / BLOCK;
        if (!progress->open || left > most ||
            (left == most && store->index_fd > progress->open->index_fd)) {
            most = left;
            progress->open = store;
            progress->journal = journal;
        }
    }
    progress->checking = progress->open && is_checking(progress->open);
}

/* A store that has an index logs its version. Any other store replays from its first record. */
static Number stores_with_an_index(BrokerRun run)
{
    Number count = 0;
    FOR_EACH (const Event, event, run)
        count += event->kind == EVENT_OPENING && event_contains(event, "KahaDB is version");
    return count;
}

/* How many stores the broker has begun to open in this run, according to its log. */
static Number stores_begun(BrokerRun run)
{
    Number count = stores_with_an_index(run);
    FOR_EACH (const Event, event, run)
        count += event->kind == EVENT_REPLAY_BEGAN && replay_is_rebuild(event);
    return count;
}

/* The stores besides the current one: those already open, and those still to be read in full. */
typedef struct {
    Number open, open_bytes, waiting_bytes;
} OtherStores;

static OtherStores other_stores(const Progress *progress)
{
    OtherStores others = {0};
    FOR_EACH (const Journal, journal, progress->journals->stores)
        if (journal != progress->journal && (progress->checking || !journal->has_index))
            others.waiting_bytes += journal->bytes;
    if (!progress->sample)
        return others;
    FOR_EACH (const OpenStore, store, progress->sample->stores) {
        const Journal *journal = journal_in(progress->journals, store->directory);
        if (!journal || journal == progress->journal)
            continue;
        others.open++;
        others.open_bytes += journal->bytes;
        others.waiting_bytes -= progress->checking || !journal->has_index ? journal->bytes : 0;
    }
    return others;
}

/* A store that kept its index had almost nothing to replay. The log shows how many stores kept
 * their index but not which, so this uses the average size. */
static Number bytes_replayed_by(const Progress *progress, OtherStores others)
{
    if (!others.open || progress->checking)
        return others.open_bytes;
    Number kept = stores_with_an_index(progress->run) -
                  (progress->began && !replay_is_rebuild(progress->began));
    return others.open_bytes / others.open * (others.open - MAX(MIN(kept, others.open), 0));
}

static void name_store(const Progress *progress)
{
    Recovery *recovery = progress->facts->recovery;
    if (!progress->journals || !progress->journals->stores.count)
        return;
    recovery->stores = (Number)progress->journals->stores.count;
    Number number = progress->open ? other_stores(progress).open + 1 : stores_begun(progress->run);
    if (number || recovery->stores == 1)
        recovery->store_number = MAX(MIN(number, recovery->stores), 1);
    if (progress->journal && facts_adapter(progress->facts) == ADAPTER_MKAHADB)
        recovery->store =
            mkahadb_label(progress->facts->arena, path_name(progress->journal->directory));
}

static bool is_replaying(const Progress *progress)
{
    if (progress->began || !progress->open || !known(progress->open->index_fd))
        return progress->began;
    /* The log may be a second behind, or unreadable. */
    return progress->journal->bytes - bytes_reached(progress->journal, progress->open) >= BLOCK;
}

static const char *phase_of(const Progress *progress)
{
    if (progress->checking)
        return "checking the journal";
    if (is_replaying(progress))
        return "replaying the journal";
    if (run_last(progress->run, EVENT_REPLAY_ENDED))
        return "finishing a replay";
    return progress->open && known(progress->open->index_fd) ? "loading the index"
                                                             : "opening the store";
}

static Number bytes_in_sample(const Progress *progress, const ActivitySample *sample)
{
    FOR_EACH (const OpenStore, store, sample->stores)
        if (str_equal(store->directory, progress->open->directory))
            return (progress->checking ? is_checking(store) : known(store->index_fd))
                       ? bytes_reached(progress->journal, store)
                       : UNKNOWN;
    return UNKNOWN;
}

static Trend sampled_rate(const Progress *progress)
{
    const Activity *activity = &progress->facts->table->activity;
    Trend rate = {0};
    Number before = UNKNOWN;
    Millis then = 0;
    for (size_t i = 0; progress->open && i < activity->samples.count; i++) {
        const ActivitySample *sample = activity->samples.items[i];
        Number bytes = bytes_in_sample(progress, sample);
        rate = trend_of_fast_counter(progress->facts->arena, rate, before, bytes,
                                     sample->counters.uptime - then);
        before = bytes;
        then = sample->counters.uptime;
    }
    return rate;
}

/* The rate from the start of the first replay to `until`, when `bytes_done` was measured. */
static Trend overall_rate(const Progress *progress, WallTime until)
{
    const Event *first = run_first(progress->run, EVENT_REPLAY_BEGAN);
    if (!first || progress->checking || !known(first->at) || !known(until))
        return (Trend){0};
    return trend_of_fast_counter(progress->facts->arena, (Trend){0}, 0,
                                 progress->facts->recovery->bytes_done, until - first->at);
}

static void estimate_time_left(const Progress *progress)
{
    Recovery *recovery = progress->facts->recovery;
    WallTime now = progress->facts->table->clock;
    WallTime until = progress->open ? now : progress->logged ? progress->logged->at : UNKNOWN;
    Trend sampled = sampled_rate(progress), overall = overall_rate(progress, until);
    recovery->rate = sampled.seconds >= STEADY_SECONDS || !overall.count ? sampled : overall;
    double left = (double)(recovery->bytes_total - recovery->bytes_done) /
                  trend_mean(recovery->rate) * SECOND;
    if (known(until) && known(now))
        left -= (double)(now - until);
    if (left >= 0 && left < MAX_ETA)
        recovery->eta = (Millis)left;
}

static void count_bytes(const Progress *progress)
{
    Recovery *recovery = progress->facts->recovery;
    const Journal *journal = progress->journal;
    Number start = 0, reached = progress->open ? bytes_reached(journal, progress->open) : 0;
    if (!progress->checking) {
        start = bytes_before_line(journal, progress->began);
        reached = MAX(reached, start);
        /* With several stores, the last log line may still describe the previous store. */
        if (!progress->open || progress->journals->stores.count == 1)
            reached = MAX(reached, bytes_before_line(journal, progress->logged));
    }
    OtherStores others = other_stores(progress);
    recovery->bytes_done = bytes_replayed_by(progress, others) + reached - start;
    recovery->bytes_total = recovery->bytes_done + journal->bytes - reached + others.waiting_bytes;
    if (recovery->bytes_total > 0)
        recovery->percent = 100 * (double)recovery->bytes_done / (double)recovery->bytes_total;
}

static void describe_sources(const Progress *progress)
{
    const BrokerFacts *facts = progress->facts;
    const Journal *journal = progress->journal;
    if (progress->open && progress->open->journals) {
        Location at = progress->checking ? progress->open->highest : progress->open->lowest;
        add_evidence(
            facts, "journal: at db-%" PRId64 ".log:%" PRId64 "; %s, up to db-%" PRId64 ".log",
            at.file, at.offset, format_plural(facts->arena, (Number)journal->files.count, "file"),
            journal->files.items[journal->files.count - 1].id);
    }
    if (progress->logged && known(progress->logged->at) && known(facts->table->clock))
        add_evidence(
            facts, "log: %s (%s ago)", progress->logged->text,
            format_duration(facts->arena,
                            fmax((double)(facts->table->clock - progress->logged->at), 0)));
    if (progress->checking)
        add_evidence(facts,
                     "scope: the figures describe the journal check; a replay may follow it");
    else if (!progress->run.count)
        add_evidence(facts, "log: no line of this start was read, so the replay is assumed to "
                            "cover the whole journal");
    if (!facts->main.process->files_visible)
        add_evidence(facts,
                     "access: progress comes only from the log, once in 100,000 records, and a "
                     "stall cannot be detected: user %s may not read /proc/%" PRId64
                     "/fd and io; set `sudo = yes`",
                     facts->table->user, facts->main.process->pid);
    if (progress->journals && !progress->journals->stores.count)
        add_evidence(facts, "journal: its files could not be listed, so there is no percentage; %s",
                     progress->journals->reading.error.kind ? progress->journals->reading.error.text
                                                            : "set `store`, or `sudo = yes`");
}

static void measure_progress(const BrokerFacts *facts, BrokerRun run)
{
    Progress progress = {facts, run, .began = run_unfinished_replay(run),
                         .journals = observed_journals(facts->observed)};
    const Event *last_line = run_last(run, EVENT_REPLAY_PROGRESS);
    progress.logged =
        progress.began && last_line && last_line > progress.began ? last_line : progress.began;
    const Activity *activity = &facts->table->activity;
    if (activity->samples.count) {
        progress.sample = activity->samples.items[activity->samples.count - 1];
        find_open_store(&progress);
    }
    if (!progress.journal && progress.journals && progress.journals->stores.count == 1)
        progress.journal = progress.journals->stores.items;

    facts->recovery->phase = phase_of(&progress);
    name_store(&progress);
    bool has_replayed = progress.open && run_last(run, EVENT_REPLAY_ENDED);
    /* For an instant between two journal files, the JVM has neither open. */
    bool position_known = progress.journal && !(progress.open && !progress.open->journals);
    if (position_known && (progress.checking || is_replaying(&progress) || has_replayed)) {
        count_bytes(&progress);
        estimate_time_left(&progress);
    }
    describe_sources(&progress);
}

static Recovery *recovery_new(Arena *arena, RecoveryState state)
{
    Recovery *recovery = ARENA_NEW(arena, Recovery);
    *recovery = (Recovery){state,
                           .phase = "opening the store",
                           .store_number = UNKNOWN,
                           .stores = UNKNOWN,
                           .percent = NAN,
                           .bytes_done = UNKNOWN,
                           .bytes_total = UNKNOWN,
                           .eta = UNKNOWN,
                           .elapsed = UNKNOWN};
    return recovery;
}

static bool is_opening(const BrokerFacts *facts)
{
    if (facts->role == ROLE_HUNG)
        return facts->table && facts->table->opening_since && facts->phase <= LOG_OPENING &&
               !run_first(runs_current(facts), EVENT_STARTED) &&
               !(facts->stats && facts->stats->active_since);
    return facts->role == ROLE_RECOVERING;
}

/* The log does not say when the broker took the lock, but the lock file does, by its clock. */
static Millis time_spent_opening(const BrokerFacts *facts, BrokerRun run)
{
    WallTime since = facts->store && facts->main.has_lock ? facts->store->lock_taken_at : UNKNOWN;
    const Event *first = run_first(run, EVENT_OPENING);
    first = first ? first : run_first(run, EVENT_REPLAY_BEGAN);
    if (!known(since) && first)
        since = first->at;
    return known(since) && facts->table->clock >= since ? facts->table->clock - since : UNKNOWN;
}

static void describe_activity(const BrokerFacts *facts, ProcessCounters from, ProcessCounters to)
{
    Arena *arena = facts->arena;
    double seconds = (double)(to.uptime - from.uptime) / SECOND;
    double cpu = (figure_of(to.cpu) - figure_of(from.cpu)) / SECOND;
    double bytes = figure_of(to.bytes_read) - figure_of(from.bytes_read);
    if (seconds > 0)
        add_evidence(facts, "process: reads %s/s, and uses %s of a CPU",
                     format_bytes(arena, bytes / seconds),
                     format_percent(arena, 100 * cpu / seconds));
    else
        add_evidence(facts, "process: has read %s, in %s of CPU time",
                     format_bytes(arena, figure_of(to.bytes_read)),
                     format_duration(arena, figure_of(to.cpu)));
}

/* Marks the recovery as stalled if the process has done no work for `stall_after`. Returns how long
 * the process has been idle. */
static Millis check_for_stall(const BrokerFacts *facts, Millis stall_after)
{
    enum { IDLE_WORTH_REPORTING = 5 * SECOND };
    Arena *arena = facts->arena;
    Recovery *recovery = facts->recovery;
    const Activity *activity = &facts->table->activity;
    size_t count = activity->samples.count;
    if (!count)
        return 0;
    ProcessCounters latest = activity->samples.items[count - 1]->counters;
    Millis idle = latest.uptime - activity->idle_since.uptime;
    if (idle > 0 && idle >= stall_after)
        recovery->state = RECOVERY_STALLED;
    if (recovery->state != RECOVERY_STALLED && idle < IDLE_WORTH_REPORTING) {
        describe_activity(facts, activity->samples.items[count > 1 ? count - 2 : 0]->counters,
                          latest);
        return idle;
    }
    recovery->eta = UNKNOWN;
    recovery->rate = trend_of_fast_counter(arena, (Trend){0}, 0, 0, idle);
    add_evidence(facts, "process: bytes read and CPU time flat for %s; `stall_after` is %s",
                 format_duration(arena, (double)idle), format_duration(arena, (double)stall_after));
    return idle;
}

/* The figures come first, because the banner cuts off a long reason. */
static const char *recovery_reason(const BrokerFacts *facts, const Recovery *recovery, Millis idle)
{
    Arena *arena = facts->arena;
    const char *name = facts->config->name,
               *percent = format_percent(arena, floor(recovery->percent));
    if (recovery->state == RECOVERY_STALLED)
        return arena_printf(arena, "%s has stalled for %s%s while %s", name,
                            format_duration(arena, (double)idle),
                            isnan(recovery->percent) ? "" : arena_printf(arena, " at %s", percent),
                            recovery->phase);
    if (isnan(recovery->percent))
        return arena_printf(arena, "%s holds the lock and is %s", name, recovery->phase);
    if (!known(recovery->eta))
        return arena_printf(arena, "%s is at %s (%s)", name, percent, recovery->phase);
    const char *left = format_duration(arena, fmax((double)recovery->eta, SECOND));
    return arena_printf(arena, "%s is at %s, %s left (%s)", name, percent, left, recovery->phase);
}

static void describe_opening(BrokerFacts *facts, Millis stall_after)
{
    facts->recovery = recovery_new(facts->arena, RECOVERY_ADVANCING);
    if (!facts->table || facts->main.process != facts->table->own)
        return;
    BrokerRun run = runs_current(facts);
    measure_progress(facts, run);
    facts->recovery->elapsed = time_spent_opening(facts, run);
    Millis idle = check_for_stall(facts, stall_after);
    if (facts->role == ROLE_RECOVERING)
        facts->why = recovery_reason(facts, facts->recovery, idle);
}

static void describe_failed_opening(BrokerFacts *facts, BrokerRun run)
{
    facts->recovery = recovery_new(facts->arena, RECOVERY_FAILED);
    const Event *began = run_unfinished_replay(run);
    if (!began)
        return;
    facts->recovery->phase = "replaying the journal";
    const Event *progress = run_last(run, EVENT_REPLAY_PROGRESS);
    add_evidence(facts, "log: %s", (progress && progress > began ? progress : began)->text);
    if (facts_adapter(facts) == ADAPTER_MKAHADB)
        add_evidence(facts,
                     "store: probably number %" PRId64
                     " in the log's `Using Persistence Adapter` line",
                     stores_begun(run));
}

void recovery_judge(BrokerFacts *facts, Millis stall_after)
{
    BrokerRun failed = {0};
    if (is_opening(facts))
        describe_opening(facts, stall_after);
    diagnosis_judge(facts, &failed);
    if (failed.count && !facts->recovery)
        describe_failed_opening(facts, failed);
}

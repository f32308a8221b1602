#include "probes/checks/recovery/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"

enum {
    BLOCK = 64 << 10,   /* sizes in use are known only to the filesystem's block */
    STEADY_SECONDS = 3, /* of samples, before their pace is trusted over the whole replay's */
    LONGEST_ETA = 20 * DAY,
};

typedef struct {
    const BrokerFacts *c;
    Recovery *recovery;
    BrokerRun run;
    const Event *began, *logged; /* the replay under way, and its last word; or NULL */
    const Journals *journals;
    const ActivitySample *sample; /* the latest; NULL if the open files cannot be seen */
    const OpenStore *open;        /* the store that it is at, or NULL */
    const Journal *journal;       /* the same in the listing, or NULL */
    bool checking;                /* it reads every journal file before it opens the index */
} Gauge;

static void note(const Gauge *gauge, const char *format, ...) PRINTF_LIKE(2, 3);
static void note(const Gauge *gauge, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(gauge->c->arena, format, args);
    va_end(args);
    *ARRAY_PUSH(gauge->c->arena, gauge->recovery->evidence) = text;
}

static int to_directory(const void *directory, const void *journal)
{
    return strcmp(directory, ((const Journal *)journal)->directory);
}

static const Journal *journal_in(const Journals *journals, const char *directory)
{
    if (!journals || !journals->stores.count)
        return NULL;
    return bsearch(directory, journals->stores.items, journals->stores.count, sizeof(Journal),
                   to_directory);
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

/* A check leaves the files behind it open. A replay closes them, and may have the last one open. */
static Number bytes_reached(const Journal *journal, const OpenStore *store)
{
    if (is_checking(store))
        return bytes_before(journal, store->highest);
    return known(store->index_fd) && store->journals ? bytes_before(journal, store->lowest) : 0;
}

/* A store that is done stays open at its end, so the one with the most left is the one in hand. */
static void find_open_store(Gauge *gauge)
{
    Number most = 0;
    FOR_EACH (const OpenStore, store, gauge->sample->stores) {
        const Journal *journal = journal_in(gauge->journals, store->directory);
        if (!journal)
            continue;
        Number left = (journal->bytes - bytes_reached(journal, store)) / BLOCK;
        if (!gauge->open || left > most ||
            (left == most && store->index_fd > gauge->open->index_fd)) {
            most = left;
            gauge->open = store;
            gauge->journal = journal;
        }
    }
    gauge->checking = gauge->open && is_checking(gauge->open);
}

/* A store that has an index says its version. One that has none replays from its first record. */
static Number stores_with_an_index(BrokerRun run)
{
    Number count = 0;
    FOR_EACH (const Event, event, run)
        count += event->kind == EVENT_OPENING && event_says(event, "KahaDB is version");
    return count;
}

Number progress_stores_begun(BrokerRun run)
{
    Number count = stores_with_an_index(run);
    FOR_EACH (const Event, event, run)
        count += event->kind == EVENT_REPLAY_BEGAN && replay_is_rebuild(event);
    return count;
}

/* The other stores: those that are open by now, and those to come that have no index. */
typedef struct {
    Number open, open_bytes, waiting_bytes;
} Others;

static Others other_stores(const Gauge *gauge)
{
    Others others = {0};
    FOR_EACH (const Journal, journal, gauge->journals->stores)
        if (journal != gauge->journal && (gauge->checking || !journal->has_index))
            others.waiting_bytes += journal->bytes;
    if (!gauge->sample)
        return others;
    FOR_EACH (const OpenStore, store, gauge->sample->stores) {
        const Journal *journal = journal_in(gauge->journals, store->directory);
        if (!journal || journal == gauge->journal)
            continue;
        others.open++;
        others.open_bytes += journal->bytes;
        others.waiting_bytes -= gauge->checking || !journal->has_index ? journal->bytes : 0;
    }
    return others;
}

/* One that kept its index had next to nothing to replay. The log says how many did, not which. */
static Number bytes_replayed_by(const Gauge *gauge, Others others)
{
    if (!others.open || gauge->checking)
        return others.open_bytes;
    Number kept =
        stores_with_an_index(gauge->run) - (gauge->began && !replay_is_rebuild(gauge->began));
    return others.open_bytes / others.open * (others.open - MAX(MIN(kept, others.open), 0));
}

static void name_store(const Gauge *gauge)
{
    Recovery *recovery = gauge->recovery;
    if (!gauge->journals || !gauge->journals->stores.count)
        return;
    recovery->stores = (Number)gauge->journals->stores.count;
    Number number = gauge->open ? other_stores(gauge).open + 1 : progress_stores_begun(gauge->run);
    if (number || recovery->stores == 1)
        recovery->store_number = MAX(MIN(number, recovery->stores), 1);
    if (gauge->journal && gauge->c->table->installation->xml.adapter == ADAPTER_MKAHADB)
        recovery->store = mkahadb_label(gauge->c->arena, path_name(gauge->journal->directory));
}

static bool is_replaying(const Gauge *gauge)
{
    if (gauge->began || !gauge->open || !known(gauge->open->index_fd))
        return gauge->began;
    /* The log may be a second behind, or unreadable. */
    return gauge->journal->bytes - bytes_reached(gauge->journal, gauge->open) >= BLOCK;
}

static const char *phase_of(const Gauge *gauge)
{
    if (gauge->checking)
        return "checking the journal";
    if (is_replaying(gauge))
        return "replaying the journal";
    if (run_last(gauge->run, EVENT_REPLAY_ENDED))
        return "finishing a replay";
    return gauge->open && known(gauge->open->index_fd) ? "loading the index" : "opening the store";
}

static Number bytes_in_sample(const Gauge *gauge, const ActivitySample *sample)
{
    FOR_EACH (const OpenStore, store, sample->stores)
        if (str_equal(store->directory, gauge->open->directory))
            return is_checking(store) == gauge->checking &&
                           (gauge->checking || known(store->index_fd))
                       ? bytes_reached(gauge->journal, store)
                       : UNKNOWN;
    return UNKNOWN;
}

static Trend sampled_rate(const Gauge *gauge)
{
    const Activity *activity = &gauge->c->table->activity;
    Trend rate = {0};
    Number before = UNKNOWN;
    Millis then = 0;
    for (size_t i = 0; gauge->open && i < activity->samples.count; i++) {
        const ActivitySample *sample = activity->samples.items[i];
        Number bytes = bytes_in_sample(gauge, sample);
        rate =
            trend_of_counter(gauge->c->arena, rate, before, bytes, sample->counters.uptime - then);
        before = bytes;
        then = sample->counters.uptime;
    }
    return rate;
}

/* The pace since the first replay began, up to the instant at which `bytes_done` was true. */
static Trend overall_rate(const Gauge *gauge, WallTime until)
{
    const Event *first = run_first(gauge->run, EVENT_REPLAY_BEGAN);
    if (!first || gauge->checking || !known(first->at) || !known(until))
        return (Trend){0};
    return trend_of_counter(gauge->c->arena, (Trend){0}, 0, gauge->recovery->bytes_done,
                            until - first->at);
}

static void estimate(const Gauge *gauge)
{
    Recovery *recovery = gauge->recovery;
    WallTime now = gauge->c->table->clock;
    WallTime until = gauge->open ? now : gauge->logged ? gauge->logged->at : UNKNOWN;
    Trend sampled = sampled_rate(gauge), overall = overall_rate(gauge, until);
    recovery->rate = sampled.seconds >= STEADY_SECONDS || !overall.count ? sampled : overall;
    double left = (double)(recovery->bytes_total - recovery->bytes_done) /
                  trend_mean(recovery->rate) * SECOND;
    if (known(until) && known(now))
        left -= (double)(now - until);
    if (left >= 0 && left < LONGEST_ETA)
        recovery->eta = (Millis)left;
}

static void count_bytes(const Gauge *gauge)
{
    Recovery *recovery = gauge->recovery;
    const Journal *journal = gauge->journal;
    Number start = 0, reached = gauge->open ? bytes_reached(journal, gauge->open) : 0;
    if (!gauge->checking) {
        start = bytes_before_line(journal, gauge->began);
        reached = MAX(reached, start);
        /* With several stores, the log's last word may still be about the one before. */
        if (!gauge->open || gauge->journals->stores.count == 1)
            reached = MAX(reached, bytes_before_line(journal, gauge->logged));
    }
    Others others = other_stores(gauge);
    recovery->bytes_done = bytes_replayed_by(gauge, others) + reached - start;
    recovery->bytes_total = recovery->bytes_done + journal->bytes - reached + others.waiting_bytes;
    if (recovery->bytes_total > 0)
        recovery->percent = 100 * (double)recovery->bytes_done / (double)recovery->bytes_total;
}

static void note_open_file(const Gauge *gauge)
{
    const Journal *journal = gauge->journal;
    Location at = gauge->checking ? gauge->open->highest : gauge->open->lowest;
    note(gauge, "journal: at db-%" PRId64 ".log:%" PRId64 "; %s, up to db-%" PRId64 ".log", at.file,
         at.offset, format_plural(gauge->c->arena, (Number)journal->files.count, "file"),
         journal->files.items[journal->files.count - 1].id);
}

static void note_sources(const Gauge *gauge)
{
    const BrokerFacts *c = gauge->c;
    if (gauge->open && gauge->open->journals)
        note_open_file(gauge);
    if (gauge->logged && known(gauge->logged->at) && known(c->table->clock))
        note(gauge, "log: %s (%s ago)", gauge->logged->text,
             format_duration(c->arena, fmax((double)(c->table->clock - gauge->logged->at), 0)));
    if (gauge->checking)
        note(gauge, "scope: the figures are of the check; a replay may follow it");
    else if (!gauge->run.count)
        note(gauge,
             "log: nothing read of this start, so a replay is taken to be of the whole journal");
    if (!c->main.process->files_visible)
        note(gauge,
             "access: only the log tells, once in 100,000 records, and no stall can be seen: "
             "user %s may not read /proc/%" PRId64 "/fd and io; set `sudo = yes`",
             c->table->user, c->main.process->pid);
    if (gauge->journals && !gauge->journals->stores.count)
        note(gauge, "journal: its files could not be listed, so there is no percentage; %s",
             gauge->journals->reading.error.kind ? gauge->journals->reading.error.text
                                                 : "set `store`, or `sudo = yes`");
}

static Gauge gauge_of(Recovery *recovery, const BrokerFacts *c, BrokerRun run)
{
    Gauge gauge = {c, recovery, run, .began = run_open_replay(run),
                   .journals = observed_journals(c->observed)};
    const Event *progress = run_last(run, EVENT_REPLAY_PROGRESS);
    gauge.logged = gauge.began && progress && progress > gauge.began ? progress : gauge.began;
    const Activity *activity = &c->table->activity;
    if (activity->samples.count) {
        gauge.sample = activity->samples.items[activity->samples.count - 1];
        find_open_store(&gauge);
    }
    if (!gauge.journal && gauge.journals && gauge.journals->stores.count == 1)
        gauge.journal = gauge.journals->stores.items;
    return gauge;
}

void progress_measure(Recovery *recovery, const BrokerFacts *c, BrokerRun run)
{
    Gauge gauge = gauge_of(recovery, c, run);
    recovery->phase = phase_of(&gauge);
    name_store(&gauge);
    bool has_replayed = gauge.open && run_last(run, EVENT_REPLAY_ENDED);
    /* For an instant between two journal files, neither is open. */
    bool placed = gauge.journal && !(gauge.open && !gauge.open->journals);
    if (placed && (gauge.checking || is_replaying(&gauge) || has_replayed)) {
        count_bytes(&gauge);
        estimate(&gauge);
    }
    note_sources(&gauge);
}

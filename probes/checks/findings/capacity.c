/* Whether the disk and the memory will last. */
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/check_util.h"

enum {
    TEMP_STALE_AFTER = 10 * MINUTE, /* one that is in use is written all the while */
    TEMP_FILES_NAMED = 5,
    TIGHT_PERCENT = 80,
};

static double percent_of(Number part, Number whole)
{
    return 100.0 * (double)part / (double)whole;
}

static bool is_same_disk(const Filesystem *a, const Filesystem *b)
{
    return str_equal(a->source, b->source) && known(a->free_bytes) && known(b->free_bytes);
}

/* Journals come and go, so the longest span within a day tells the pace best. */
static const Snapshot *baseline(const CheckRun *run, size_t broker, const Filesystem *disk)
{
    const Snapshot *found = NULL;
    FOR_EACH (const Snapshot *const, record, run->input->recent->earlier) {
        WallTime now = run->input->snapshot->wall_at;
        if (now - (*record)->wall_at >= run->thresholds->trend_window &&
            is_same_disk(&(*record)->brokers[broker].filesystem, disk) &&
            (!found || now - found->wall_at > DAY))
            found = *record;
    }
    return found;
}

typedef struct {
    Millis window; /* UNKNOWN if the history is too short */
    Number lost;   /* bytes */
    double full_in;
} Pace;

static Pace pace_of(const CheckRun *run, size_t broker, const Filesystem *disk)
{
    const Snapshot *before = baseline(run, broker, disk);
    if (!before)
        return (Pace){.window = UNKNOWN};
    Pace pace = {run->input->snapshot->wall_at - before->wall_at,
                 .lost = before->brokers[broker].filesystem.free_bytes - disk->free_bytes};
    if (pace.lost > 0)
        pace.full_in = (double)pace.window * (double)disk->free_bytes / (double)pace.lost;
    return pace;
}

static void add_pace(CheckRun *run, Finding *finding, Pace pace)
{
    if (!known(pace.window))
        finding_add_evidence(run, finding, "the time until it is full needs %s of history",
                             audit_duration(run, run->thresholds->trend_window));
    else if (pace.lost <= 0)
        finding_add_evidence(run, finding, "it has not filled further in the last %s",
                             audit_duration(run, pace.window));
    else
        finding_add_evidence(
            run, finding, "it lost %s in the last %s: at that pace it is full in %s",
            audit_bytes(run, pace.lost), audit_duration(run, pace.window),
            pace.full_in < 365.0 * DAY ? audit_duration(run, (Millis)pace.full_in) : "over a year");
}

/* Purging helps only if the journals are a good part of what the disk holds. */
static void compare_with_journals(CheckRun *run, Finding *finding, size_t broker,
                                  const Filesystem *disk)
{
    const StoreListing *listing = run->input->observed[broker].listing;
    Number bytes = listing ? 0 : UNKNOWN;
    for (size_t i = 0; listing && i < listing->directories.count; i++)
        bytes = number_add(bytes, listing->directories.items[i].allocated_bytes +
                                      MAX(listing->directories.items[i].index_bytes, 0));
    if (!known(bytes))
        return;
    finding_add_evidence(run, finding, "the journals and indexes take %s", audit_bytes(run, bytes));
    if (bytes > (disk->total_bytes - disk->free_bytes) / 10)
        return;
    finding->cause = "Something other than the journals fills the disk, such as backups or logs.";
    finding->advice = "Find it with du, beginning with .amqtop/ in the store's folder, or enlarge "
                      "the disk. Removing messages would free little.";
}

static void judge_disk(CheckRun *run, size_t broker, const Filesystem *disk, const char *subject)
{
    const Thresholds *thresholds = run->thresholds;
    double percent = percent_of(disk->free_bytes, disk->total_bytes);
    Pace pace = pace_of(run, broker, disk);
    bool filling =
        pace.lost > disk->total_bytes / 100 && pace.full_in < (double)thresholds->full_within;
    bool critical = percent < (double)thresholds->disk_critical;
    if (!critical && percent >= (double)thresholds->disk_warning && !filling)
        return;
    Finding *finding = finding_raise(run, critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, subject,
                                     "The store's disk %s has %d%% free%s", subject, (int)percent,
                                     filling ? ", and is filling fast" : "");
    finding->measure = 100 - percent;
    finding_add_evidence(run, finding, "%s free of %s, as %s sees it",
                         audit_bytes(run, disk->free_bytes), audit_bytes(run, disk->total_bytes),
                         run->input->pair->brokers[broker].name);
    add_pace(run, finding, pace);
    compare_with_journals(run, finding, broker, disk);
}

/* Two hosts' own disks may have one name, but a network share is the same from both. */
static bool shares_disk(const BrokerFacts *a, const BrokerFacts *b)
{
    const Filesystem *disk = &a->store->filesystem;
    return is_same_disk(disk, &b->store->filesystem) &&
           (str_equal(a->table->boot_id, b->table->boot_id) ||
            (a->store->content_stamp &&
             str_equal(a->store->content_stamp, b->store->content_stamp)));
}

static void check_disk(CheckRun *run)
{
    BrokerFacts first = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = setup_case(run, i);
        if (!setup_sees_store(run, &c) || (first.store && shares_disk(&first, &c)))
            continue;
        const Filesystem *disk = &c.store->filesystem;
        const char *place = disk->point ? disk->point : c.store->path;
        if (disk->total_bytes <= 0 || disk->free_bytes < 0) {
            check_skip(run, "%s: %s does not tell its size", c.config->name, place);
            continue;
        }
        judge_disk(run, i, disk,
                   first.store ? arena_printf(run->arena, "%s:%s", c.config->name, place) : place);
        first = c;
    }
}

static void judge_temp_files(CheckRun *run, const StoreListing *listing, WallTime now)
{
    ARRAY(const TempFile *) stale = {0};
    Number bytes = 0;
    FOR_EACH (const TempFile, file, listing->temp_files) {
        if (known(file->written_at) && now - file->written_at > TEMP_STALE_AFTER) {
            *ARRAY_PUSH(run->arena, stale) = file;
            bytes = number_add(bytes, file->bytes);
        }
    }
    if (!stale.count)
        return;
    Finding *finding =
        finding_raise(run, bytes > run->thresholds->index_note ? SEVERITY_WARNING : SEVERITY_INFO,
                      NULL, "The store holds %zu stale temporary file%s, %s in all", stale.count,
                      stale.count == 1 ? "" : "s", audit_bytes(run, bytes));
    finding->measure = (double)stale.count;
    for (size_t i = 0; i < stale.count && i < TEMP_FILES_NAMED; i++)
        finding_add_evidence(run, finding, "%s: %s, last written %s ago", stale.items[i]->path,
                             audit_bytes(run, stale.items[i]->bytes),
                             audit_duration(run, now - stale.items[i]->written_at));
}

/* The hosts share the store, so one listing will do. */
static void check_temp_files(CheckRun *run)
{
    BrokerFacts cases[PAIR_SIZE] = {setup_case(run, 0), setup_case(run, 1)};
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        const Observations *observed = c->observed;
        if (c->table && known(c->table->clock) && observed->listing &&
            !observed->listing_attempt.error.kind && !store_is_silent(c)) {
            judge_temp_files(run, observed->listing, c->table->clock);
            return;
        }
    }
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        const Error *error = &c->observed->listing_attempt.error;
        if (setup_sees_store(run, c))
            check_unavailable(run, "%s: %s", c->config->name,
                              error->kind ? error->text : "the store has not been listed yet");
    }
}

static void check_responsive(CheckRun *run)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = setup_case(run, i);
        if (!c.table || !store_is_silent(&c)) {
            setup_sees_store(run, &c);
            continue;
        }
        const char *path = observed_store(c.observed);
        Finding *finding = finding_raise(run, SEVERITY_CRITICAL, c.config->name,
                                         "The store does not answer on %s", c.config->name);
        finding_add_evidence(run, finding, "a small read of %s or the log has waited %s, %s",
                             path ? path : "the store",
                             audit_duration(run, c.now - c.observed->store_asked),
                             "while the host itself answers");
        const Broker *brokers = run->input->snapshot->brokers;
        if (brokers[i].has_store_open && brokers[pair_peer(i)].has_store_open)
            finding_advise(
                run, finding,
                "Do not bring the mount back yet: the other broker has taken the store "
                "over, and this one would write to it again. Run `amqtop contain` first.",
                (Strings){0});
    }
}

/* Threads, classes and buffers live outside the heap, and the kernel kills for the sum. */
static void judge_heap(CheckRun *run, const BrokerFacts *c, Number heap)
{
    const Installation *installation = c->table->installation;
    Number limit = installation->memory_limit;
    if (limit <= 0) {
        check_skip(run, "%s: its host's memory could not be read", c->config->name);
        return;
    }
    if (percent_of(heap, limit) <= TIGHT_PERCENT)
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, c->config->name,
                      "The heap of %s may take %.0f%% of the memory that it is allowed",
                      c->config->name, percent_of(heap, limit));
    finding->measure = percent_of(heap, limit);
    finding_add_evidence(run, finding, "the heap may grow to %s", audit_bytes(run, heap));
    finding_add_evidence(run, finding, "%s allows %s, as read at %s", installation->memory_source,
                         audit_bytes(run, limit), audit_date(run, installation->read_at));
}

static void judge_memory_usage(CheckRun *run, const char *name, Number limit, Number heap)
{
    if (!known(limit) || percent_of(limit, heap) <= TIGHT_PERCENT)
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, arena_printf(run->arena, "%s:memoryUsage", name),
                      "Messages may take %.0f%% of the heap of %s", percent_of(limit, heap), name);
    finding->measure = percent_of(limit, heap);
    finding->cause = "<memoryUsage> leaves too little heap for the index cache and connections, "
                     "so the JVM can run out of memory before producers are slowed.";
    finding->advice = "Set <memoryUsage percentOfJvmHeap=\"70\"/> or less, or raise -Xmx.";
    finding_add_evidence(run, finding, "memoryUsage is %s, and the heap %s",
                         audit_bytes(run, limit), audit_bytes(run, heap));
}

static void check_memory(CheckRun *run)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = setup_case(run, i);
        const char *name = c.config->name;
        bool runs = setup_sees_host(run, &c) && c.table->own;
        Number heap = runs ? c.table->installation->heap_limit : UNKNOWN;
        if (heap <= 0 && c.stats)
            heap = c.stats->heap_max;
        if (heap <= 0 && c.table)
            check_skip(run, runs ? "%s has no -Xmx to go by" : "%s is not seen to run", name);
        if (heap > 0 && runs)
            judge_heap(run, &c, heap);
        if (heap > 0 && c.stats)
            judge_memory_usage(run, name, c.stats->memory_limit, heap);
    }
}

static const Check CHECKS[] = {
    {"store-unresponsive", check_responsive,
     "The file server or the way to it is down or overloaded. A hard mount waits for ever.",
     "Look at the file server, the network and `dmesg` on that host. Do not delete `lock`; "
     "a broker on a hung mount goes on by itself when the mount returns."},
    {"disk-low", check_disk,
     "Journal files are pinned by unconsumed messages, or something else shares the disk.",
     "`amqtop journal` says what holds the journal files. Empty that, or enlarge the disk. Never "
     "delete journal files."},
    {"stale-temp-files", check_temp_files,
     "A broker died during a large index transaction, and its spill file was left behind.",
     "Move those files out of the store while both brokers are stopped. Leave db.redo alone."},
    {"memory-limit-tight", check_memory,
     "A JVM needs memory beside its heap. When the sum passes the limit the kernel kills it, "
     "most likely during a recovery.",
     "Raise the limit (MemoryMax in a systemd unit), or lower -Xmx to about 70% of it."},
};

const CheckGroup CAPACITY_CHECKS = CHECK_GROUP(CHECKS);

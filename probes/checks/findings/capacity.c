/* Checks whether the disk and the memory will last. */
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/findings/backups.h"

enum {
    TEMP_STALE_AFTER = 10 * MINUTE, /* a file in use is written continuously */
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

/* Returns the snapshot to compare the free space with. Journal files come and go, so the longest
 * window within a day gives the best rate. */
static const Snapshot *baseline(const CheckRun *run, size_t broker, const Filesystem *disk)
{
    const Snapshot *found = NULL;
    FOR_EACH (const Snapshot *const, earlier, run->recent->earlier) {
        WallTime now = run->snapshot->wall_at;
        if (now - (*earlier)->wall_at >= run->thresholds->trend_window &&
            is_same_disk(&(*earlier)->brokers[broker].filesystem, disk) &&
            (!found || now - found->wall_at > DAY))
            found = *earlier;
    }
    return found;
}

/* `lost` is in bytes. `window` is UNKNOWN if the history is too short. */
static void add_fill_rate(CheckRun *run, Millis window, Number lost, double full_in)
{
    if (!known(window))
        add_evidence(run, "the time until it is full needs %s of history",
                     duration_text(run, run->thresholds->trend_window));
    else if (lost <= 0)
        add_evidence(run, "it has not filled further in the last %s", duration_text(run, window));
    else
        add_evidence(run,
                     "free space fell by %s in the last %s: at that rate the disk is full in %s",
                     bytes_text(run, lost), duration_text(run, window),
                     full_in < 365.0 * DAY ? duration_text(run, (Millis)full_in) : "over a year");
}

/* Purging helps only if the journals are a large part of the disk's contents. */
static void compare_with_journals(CheckRun *run, size_t broker, const Filesystem *disk)
{
    const StoreListing *listing = run->observed[broker].listing;
    Number bytes = listing ? 0 : UNKNOWN;
    for (size_t i = 0; listing && i < listing->directories.count; i++)
        bytes = number_add(bytes, listing->directories.items[i].allocated_bytes +
                                      MAX(listing->directories.items[i].index_bytes, 0));
    if (!known(bytes))
        return;
    add_evidence(run, "the journals and indexes take %s", bytes_text(run, bytes));
    if (bytes > (disk->total_bytes - disk->free_bytes) / 10)
        return;
    run->finding->cause =
        "Something other than the journals fills the disk, such as backups or logs.";
    set_advice(run, advice_with(run,
                                "`amqtop backups` lists amqtop's own. Find the rest with du, or "
                                "enlarge the disk. Removing messages would free little.",
                                (Strings){0}));
}

static void check_free_space(CheckRun *run, size_t broker, const Filesystem *disk,
                             const char *subject)
{
    const Thresholds *thresholds = run->thresholds;
    double percent = percent_of(disk->free_bytes, disk->total_bytes);
    const Snapshot *before = baseline(run, broker, disk);
    Millis window = before ? run->snapshot->wall_at - before->wall_at : UNKNOWN;
    Number lost = before ? before->brokers[broker].filesystem.free_bytes - disk->free_bytes : 0;
    double full_in = lost > 0 ? (double)window * (double)disk->free_bytes / (double)lost : 0;
    bool filling = lost > disk->total_bytes / 100 && full_in < (double)thresholds->full_within;
    bool critical = percent < (double)thresholds->disk_critical;
    if (!critical && percent >= (double)thresholds->disk_warning && !filling)
        return;
    finding_raise(run, critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, subject,
                  "The store's disk %s has %d%% free%s", subject, (int)percent,
                  filling ? ", and is filling fast" : "");
    run->finding->measure = 100 - percent;
    add_evidence(run, "%s free of %s, as %s sees it", bytes_text(run, disk->free_bytes),
                 bytes_text(run, disk->total_bytes), run->pair->brokers[broker].name);
    add_fill_rate(run, window, lost, full_in);
    compare_with_journals(run, broker, disk);
}

/* Local disks on two hosts may have the same device name, so an equal source is not enough. */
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
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        BrokerFacts facts = broker_facts_for(run, i);
        if (!require_store(run, &facts) || (first.store && shares_disk(&first, &facts)))
            continue;
        const Filesystem *disk = &facts.store->filesystem;
        const char *place = disk->point ? disk->point : facts.store->path;
        if (disk->total_bytes <= 0 || disk->free_bytes < 0) {
            check_skip(run, "%s: %s does not report its size", facts.config->name, place);
            continue;
        }
        check_free_space(run, i, disk,
                         first.store ? arena_printf(run->arena, "%s:%s", facts.config->name, place)
                                     : place);
        first = facts;
    }
}

static void raise_stale_temp_files(CheckRun *run, const StoreListing *listing, WallTime now)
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
    finding_raise(run, bytes > run->thresholds->index_note ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
                  "The store holds %zu stale temporary file%s, %s in all", stale.count,
                  stale.count == 1 ? "" : "s", bytes_text(run, bytes));
    run->finding->measure = (double)stale.count;
    for (size_t i = 0; i < stale.count && i < TEMP_FILES_NAMED; i++)
        add_evidence(run, "%s: %s, last written %s ago", stale.items[i]->path,
                     bytes_text(run, stale.items[i]->bytes),
                     duration_text(run, now - stale.items[i]->written_at));
}

/* The hosts share the store, so one listing is enough. */
static void check_temp_files(CheckRun *run)
{
    BrokerFacts both[PAIR_SIZE];
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++)
        both[i] = broker_facts_for(run, i);
    for (const BrokerFacts *facts = both; facts < both + BROKER_COUNT(run->pair); facts++) {
        const Observations *observed = facts->observed;
        if (facts->table && known(facts->table->clock) && observed->listing &&
            !observed->listing_attempt.error.kind && !store_is_unresponsive(facts)) {
            raise_stale_temp_files(run, observed->listing, facts->table->clock);
            return;
        }
    }
    for (const BrokerFacts *facts = both; facts < both + BROKER_COUNT(run->pair); facts++) {
        const Error *error = &facts->observed->listing_attempt.error;
        if (require_store(run, facts))
            check_unavailable(run, "%s: %s", facts->config->name,
                              error->kind ? error->text : "the store has not been listed yet");
    }
}

static void check_responsive(CheckRun *run)
{
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        BrokerFacts facts = broker_facts_for(run, i);
        if (!facts.table || !store_is_unresponsive(&facts)) {
            require_store(run, &facts);
            continue;
        }
        const char *path = observed_store(facts.observed);
        finding_raise(run, SEVERITY_CRITICAL, facts.config->name, "The store does not answer on %s",
                      facts.config->name);
        add_evidence(
            run, "a small read of %s or the log has waited %s, while the host itself answers",
            path ? path : "the store", duration_text(run, facts.now - facts.observed->store_asked));
        if (run->snapshot->brokers[i].has_store_open && snapshot_peer_has_store(run->snapshot, i))
            finding_advise(
                run, "Do not bring the mount back yet: the other broker has taken the store over, "
                     "and this one would write to it again. Run `amqtop contain` first.");
    }
}

/* The kernel's memory limit also covers the threads, classes and buffers outside the heap. */
static void check_heap(CheckRun *run, const BrokerFacts *facts, Number heap)
{
    const Installation *installation = facts->table->installation;
    Number limit = installation->memory_limit;
    if (limit <= 0) {
        check_skip(run, "%s: its host's memory could not be read", facts->config->name);
        return;
    }
    if (percent_of(heap, limit) <= TIGHT_PERCENT)
        return;
    finding_raise(run, SEVERITY_WARNING, facts->config->name,
                  "The heap of %s may take %.0f%% of the memory that it is allowed",
                  facts->config->name, percent_of(heap, limit));
    run->finding->measure = percent_of(heap, limit);
    add_evidence(run, "the heap may grow to %s", bytes_text(run, heap));
    add_evidence(run, "%s allows %s, as read at %s", installation->memory_source,
                 bytes_text(run, limit), date_text(run, installation->read_at));
}

static void check_memory_usage(CheckRun *run, const char *name, Number limit, Number heap)
{
    if (!known(limit) || percent_of(limit, heap) <= TIGHT_PERCENT)
        return;
    finding_raise(run, SEVERITY_WARNING, arena_printf(run->arena, "%s:memoryUsage", name),
                  "Messages may take %.0f%% of the heap of %s", percent_of(limit, heap), name);
    run->finding->measure = percent_of(limit, heap);
    run->finding->cause =
        "<memoryUsage> leaves too little heap for the index cache and connections, so the JVM can "
        "run out of memory before producers are slowed.";
    set_advice(run, "Set <memoryUsage percentOfJvmHeap=\"70\"/> or less, or raise -Xmx.");
    add_evidence(run, "memoryUsage is %s, and the heap %s", bytes_text(run, limit),
                 bytes_text(run, heap));
}

static void check_memory(CheckRun *run)
{
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        BrokerFacts facts = broker_facts_for(run, i);
        const char *name = facts.config->name;
        bool runs = require_host(run, &facts) && facts.table->own;
        Number heap = runs ? facts.table->installation->heap_limit : UNKNOWN;
        if (heap <= 0 && facts.stats)
            heap = facts.stats->heap_max;
        if (heap <= 0 && facts.table)
            check_skip(run, runs ? "%s has no -Xmx setting" : "%s has no known process", name);
        if (heap > 0 && runs)
            check_heap(run, &facts, heap);
        if (heap > 0 && facts.stats)
            check_memory_usage(run, name, facts.stats->memory_limit, heap);
    }
}

static const Check CHECKS[] = {
    {"store-unresponsive", .run = check_responsive,
     .cause = "The file server or the network path to it is down or overloaded. A hard mount waits "
              "for ever.",
     .advice = "Check the file server, the network and `dmesg` on that host. Do not delete `lock`; "
               "a broker on a hung mount resumes by itself when the mount returns."},
    {"disk-low", .run = check_disk,
     .cause = "Journal files are pinned by unconsumed messages, or something else shares the disk.",
     .advice =
         "`amqtop journal` shows what pins the journal files. Empty that queue or subscription, or "
         "enlarge the disk. Never delete journal files. See docs/runbooks/store-is-growing.md."},
    {"backups-large", .run = check_backups,
     .cause = "Actions back up what they change, and the backups stay until somebody removes them.",
     .advice = "`amqtop backups` lists them, with the command that removes the old ones."},
    {"stale-temp-files", .run = check_temp_files,
     .cause = "A broker died during a large index transaction, and its spill file was left behind.",
     .advice =
         "Move those files out of the store while no broker is running. Leave db.redo alone."},
    {"memory-limit-tight", .run = check_memory,
     .cause = "A JVM needs memory beside its heap. When the sum passes the limit the kernel kills "
              "it, most likely during a recovery.",
     .advice = "Raise the limit (MemoryMax in a systemd unit), or lower -Xmx to about 70% of it."},
};

const CheckGroup CAPACITY_CHECKS = CHECK_GROUP(CHECKS);

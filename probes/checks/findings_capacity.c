/* Whether the disk and the memory will last. */
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/groups.h"
#include "probes/checks/role.h"
#include "probes/checks/setup.h"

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
static const Snapshot *baseline(const Audit *audit, size_t broker, const Filesystem *disk)
{
    const Snapshot *found = NULL;
    FOR_EACH (const Snapshot *const, record, audit->facts->past->earlier) {
        WallTime now = audit->facts->snapshot->wall_at;
        if (now - (*record)->wall_at >= audit->limits->trend_window &&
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

static Pace pace_of(const Audit *audit, size_t broker, const Filesystem *disk)
{
    const Snapshot *before = baseline(audit, broker, disk);
    if (!before)
        return (Pace){.window = UNKNOWN};
    Pace pace = {audit->facts->snapshot->wall_at - before->wall_at,
                 .lost = before->brokers[broker].filesystem.free_bytes - disk->free_bytes};
    if (pace.lost > 0)
        pace.full_in = (double)pace.window * (double)disk->free_bytes / (double)pace.lost;
    return pace;
}

static void add_pace(Audit *audit, Finding *finding, Pace pace)
{
    if (!known(pace.window))
        audit_evidence(audit, finding, "the time until it is full needs %s of history",
                       audit_duration(audit, audit->limits->trend_window));
    else if (pace.lost <= 0)
        audit_evidence(audit, finding, "it has not filled further in the last %s",
                       audit_duration(audit, pace.window));
    else
        audit_evidence(audit, finding, "it lost %s in the last %s: at that pace it is full in %s",
                       audit_bytes(audit, pace.lost), audit_duration(audit, pace.window),
                       pace.full_in < 365.0 * DAY ? audit_duration(audit, (Millis)pace.full_in)
                                                  : "over a year");
}

/* Purging helps only if the journals are a good part of what the disk holds. */
static void compare_with_journals(Audit *audit, Finding *finding, size_t broker,
                                  const Filesystem *disk)
{
    const StoreListing *listing = audit->facts->seen[broker].listing;
    Number bytes = listing ? 0 : UNKNOWN;
    for (size_t i = 0; listing && i < listing->folders.count; i++)
        bytes = number_add(bytes, listing->folders.items[i].allocated_bytes +
                                      MAX(listing->folders.items[i].index_bytes, 0));
    if (!known(bytes))
        return;
    audit_evidence(audit, finding, "the journals and indexes take %s", audit_bytes(audit, bytes));
    if (bytes > (disk->total_bytes - disk->free_bytes) / 10)
        return;
    finding->cause = "Something other than the journals fills the disk, such as backups or logs.";
    finding->advice = "Find it with du, beginning with .amqtop/ in the store's folder, or enlarge "
                      "the disk. Removing messages would free little.";
}

static void judge_disk(Audit *audit, size_t broker, const Filesystem *disk, const char *subject)
{
    const Thresholds *limits = audit->limits;
    double percent = percent_of(disk->free_bytes, disk->total_bytes);
    Pace pace = pace_of(audit, broker, disk);
    bool filling =
        pace.lost > disk->total_bytes / 100 && pace.full_in < (double)limits->full_within;
    bool critical = percent < (double)limits->disk_critical;
    if (!critical && percent >= (double)limits->disk_warning && !filling)
        return;
    Finding *finding = audit_raise(audit, critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, subject,
                                   "The store's disk %s has %d%% free%s", subject, (int)percent,
                                   filling ? ", and is filling fast" : "");
    finding->measure = 100 - percent;
    audit_evidence(audit, finding, "%s free of %s, as %s sees it",
                   audit_bytes(audit, disk->free_bytes), audit_bytes(audit, disk->total_bytes),
                   audit->facts->pair->brokers[broker].name);
    add_pace(audit, finding, pace);
    compare_with_journals(audit, finding, broker, disk);
}

/* Two hosts' own disks may have one name, but a network share is the same from both. */
static bool shares_disk(const Case *a, const Case *b)
{
    const Filesystem *disk = &a->store->filesystem;
    return is_same_disk(disk, &b->store->filesystem) &&
           (str_equal(a->table->boot_id, b->table->boot_id) ||
            (a->store->content_stamp &&
             str_equal(a->store->content_stamp, b->store->content_stamp)));
}

static void check_disk(Audit *audit)
{
    Case first = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Case c = setup_case(audit, i);
        if (!setup_sees_store(audit, &c) || (first.store && shares_disk(&first, &c)))
            continue;
        const Filesystem *disk = &c.store->filesystem;
        const char *place = disk->point ? disk->point : c.store->path;
        if (disk->total_bytes <= 0 || disk->free_bytes < 0) {
            audit_skip(audit, "%s: %s does not tell its size", c.config->name, place);
            continue;
        }
        judge_disk(audit, i, disk,
                   first.store ? arena_printf(audit->arena, "%s:%s", c.config->name, place)
                               : place);
        first = c;
    }
}

static void judge_temp_files(Audit *audit, const StoreListing *listing, WallTime now)
{
    ARRAY(const TempFile *) stale = {0};
    Number bytes = 0;
    FOR_EACH (const TempFile, file, listing->temp_files) {
        if (known(file->written_at) && now - file->written_at > TEMP_STALE_AFTER) {
            *ARRAY_PUSH(audit->arena, stale) = file;
            bytes = number_add(bytes, file->bytes);
        }
    }
    if (!stale.count)
        return;
    Finding *finding =
        audit_raise(audit, bytes > audit->limits->index_note ? SEVERITY_WARNING : SEVERITY_INFO,
                    NULL, "The store holds %zu stale temporary file%s, %s in all", stale.count,
                    stale.count == 1 ? "" : "s", audit_bytes(audit, bytes));
    finding->measure = (double)stale.count;
    for (size_t i = 0; i < stale.count && i < TEMP_FILES_NAMED; i++)
        audit_evidence(audit, finding, "%s: %s, last written %s ago", stale.items[i]->path,
                       audit_bytes(audit, stale.items[i]->bytes),
                       audit_duration(audit, now - stale.items[i]->written_at));
}

/* The hosts share the store, so one listing will do. */
static void check_temp_files(Audit *audit)
{
    Case cases[PAIR_SIZE] = {setup_case(audit, 0), setup_case(audit, 1)};
    for (const Case *c = cases; c < cases + PAIR_SIZE; c++) {
        const Observations *seen = c->seen;
        if (c->table && known(c->table->clock) && seen->listing &&
            !seen->listing_attempt.error.kind && !store_is_silent(c)) {
            judge_temp_files(audit, seen->listing, c->table->clock);
            return;
        }
    }
    for (const Case *c = cases; c < cases + PAIR_SIZE; c++) {
        const Error *error = &c->seen->listing_attempt.error;
        if (setup_sees_store(audit, c))
            audit_blind(audit, "%s: %s", c->config->name,
                        error->kind ? error->text : "the store has not been listed yet");
    }
}

static void check_responsive(Audit *audit)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Case c = setup_case(audit, i);
        if (!c.table || !store_is_silent(&c)) {
            setup_sees_store(audit, &c);
            continue;
        }
        const char *path = observed_store(c.seen);
        Finding *finding = audit_raise(audit, SEVERITY_CRITICAL, c.config->name,
                                       "The store does not answer on %s", c.config->name);
        audit_evidence(audit, finding, "a small read of %s or the log has waited %s, %s",
                       path ? path : "the store",
                       audit_duration(audit, c.now - c.seen->store_asked),
                       "while the host itself answers");
        const Broker *brokers = audit->facts->snapshot->brokers;
        if (brokers[i].holder && brokers[pair_peer(i)].holder)
            audit_advise(audit, finding,
                         "Do not bring the mount back yet: the other broker has taken the store "
                         "over, and this one would write to it again. Run `amqtop contain` first.",
                         (Strings){0});
    }
}

/* Threads, classes and buffers live outside the heap, and the kernel kills for the sum. */
static void judge_heap(Audit *audit, const Case *c, Number heap)
{
    const Installation *installation = c->table->installation;
    Number limit = installation->memory_limit;
    if (limit <= 0) {
        audit_skip(audit, "%s: its host's memory could not be read", c->config->name);
        return;
    }
    if (percent_of(heap, limit) <= TIGHT_PERCENT)
        return;
    Finding *finding =
        audit_raise(audit, SEVERITY_WARNING, c->config->name,
                    "The heap of %s may take %.0f%% of the memory that it is allowed",
                    c->config->name, percent_of(heap, limit));
    finding->measure = percent_of(heap, limit);
    audit_evidence(audit, finding, "the heap may grow to %s", audit_bytes(audit, heap));
    audit_evidence(audit, finding, "%s allows %s, as read at %s", installation->memory_source,
                   audit_bytes(audit, limit), audit_date(audit, installation->read_at));
}

static void judge_memory_usage(Audit *audit, const char *name, Number limit, Number heap)
{
    if (!known(limit) || percent_of(limit, heap) <= TIGHT_PERCENT)
        return;
    Finding *finding =
        audit_raise(audit, SEVERITY_WARNING, arena_printf(audit->arena, "%s:memoryUsage", name),
                    "Messages may take %.0f%% of the heap of %s", percent_of(limit, heap), name);
    finding->measure = percent_of(limit, heap);
    finding->cause = "<memoryUsage> leaves too little heap for the index cache and connections, "
                     "so the JVM can run out of memory before producers are slowed.";
    finding->advice = "Set <memoryUsage percentOfJvmHeap=\"70\"/> or less, or raise -Xmx.";
    audit_evidence(audit, finding, "memoryUsage is %s, and the heap %s", audit_bytes(audit, limit),
                   audit_bytes(audit, heap));
}

static void check_memory(Audit *audit)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Case c = setup_case(audit, i);
        const char *name = c.config->name;
        bool runs = setup_sees_host(audit, &c) && c.table->own;
        Number heap = runs ? c.table->installation->heap_limit : UNKNOWN;
        if (heap <= 0 && c.pulse)
            heap = c.pulse->heap_max;
        if (heap <= 0 && c.table)
            audit_skip(audit, runs ? "%s has no -Xmx to go by" : "%s is not seen to run", name);
        if (heap > 0 && runs)
            judge_heap(audit, &c, heap);
        if (heap > 0 && c.pulse)
            judge_memory_usage(audit, name, c.pulse->memory_limit, heap);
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

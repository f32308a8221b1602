/* Checks for stores that grow or stay large, and for the consequences. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/buf.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/usage_limit.h"
#include "probes/checks/stores.h"

enum {
    MIN_FILES = 2,            /* a healthy store gains and loses one file all day */
    MIN_INDEX_GAIN = 1 << 20, /* bytes */
    SMALL_DIVISOR = 10,       /* a tenth of an amount counts as small */
    INDEX_ENTRY = 2048,       /* bytes, well above what one pending message takes of an index */
    DEFAULT_REPLAY_RATE = 10 << 20, /* bytes of journal that a rebuild reads in a second */
    MIN_REPLAY_RECORDS = 10000,     /* a shorter replay gives no useful rate */
    MAX_MEAN_RECORD = 64 << 10,     /* bytes; more means that only the end was replayed */
    TREND_RUNS = 3,
};

static const char REBUILD_ADVICE[] =
    "An index never shrinks by itself. Rebuild it at a quiet time with `amqtop rebuild-index "
    "NAME`, which needs an outage; its plan says for how long. See "
    "docs/runbooks/rebuild-index.md.";
static const char CLEAN_UP_ADVICE[] =
    "The broker deletes unused journal files every 30 seconds, or on its gc operation. If they "
    "stay, `amqtop journal` says why.";

/* What a store has gained within a trend window. Each member may be UNKNOWN. */
typedef struct {
    Millis length;
    Number files, bytes, index;
} Gain;

static Gain gain_of(CheckRun *run, const Store *store, WindowChoice choice)
{
    static const Store NOT_YET_CREATED = {0};
    TrendWindow window = require_trend_window(run, store->broker, choice);
    const Store *old =
        window.then ? catalog_store(window.then, store->broker, store->directory) : NULL;
    if (!old && window.then && window.then->stores_state.known)
        old = &NOT_YET_CREATED;
    if (!old && window.then)
        check_skip(run, "the stores could not be read earlier");
    if (!old)
        return (Gain){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return (Gain){window.length, number_subtract(store->journal_files, old->journal_files),
                  number_subtract(store->used_bytes, old->used_bytes),
                  number_subtract(store->index_bytes, old->index_bytes)};
}

/* The store must have grown over the whole history, and must still be growing. */
static bool is_growing(Gain overall, Gain recently)
{
    return overall.files >= MIN_FILES && overall.bytes > 0 && recently.bytes > 0 &&
           recently.files >= 0;
}

static void check_journal_growth(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (store->journal_files < MIN_FILES)
        return;
    Gain overall = gain_of(run, store, WINDOW_LONGEST);
    Gain recently = gain_of(run, store, WINDOW_SHORTEST);
    if (!is_growing(overall, recently))
        return;
    bool large = store->journal_files >= run->thresholds->pinned_files;
    finding_raise(run, large ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                  "Store %s grew by %s journal files (%s) in the last %s", store->label,
                  count_text(run, overall.files), bytes_text(run, overall.bytes),
                  duration_text(run, overall.length));
    add_evidence(run, "now %s files with %s; %s of that came in the last %s",
                 count_text(run, store->journal_files), bytes_text(run, store->used_bytes),
                 bytes_text(run, recently.bytes), duration_text(run, recently.length));
    run->finding->measure = (double)store->used_bytes;
    backlog_explain_files(run, store, backlog, CLEAN_UP_ADVICE);
}

static void check_pinned(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (store->journal_files < run->thresholds->pinned_files || !store_has_destinations(store))
        return;
    if (!known(backlog->bytes)) {
        if (require_list(run, &run->snapshot->catalog->destinations_state))
            check_unavailable(run, "the broker did not report what is pending in store %s",
                              store->label);
        return;
    }
    if (backlog->bytes >= store->used_bytes / SMALL_DIVISOR)
        return;
    finding_raise(run, SEVERITY_WARNING, store->label,
                  "Store %s keeps %s journal files (%s) for only %s of pending messages",
                  store->label, count_text(run, store->journal_files),
                  bytes_text(run, store->used_bytes), bytes_text(run, backlog->bytes));
    run->finding->measure = (double)store->journal_files;
    backlog_explain_files(run, store, backlog, CLEAN_UP_ADVICE);
}

static bool has_index_size(CheckRun *run, const Store *store)
{
    if (!known(store->index_bytes) && store->kind != STORE_TRANSACTIONS &&
        !run->result->lacks_access)
        check_unavailable(run, "the index size of store %s is unknown; it is read on the host",
                          store->label);
    return known(store->index_bytes);
}

/* A few messages do not account for a large index. */
static void explain_index(CheckRun *run, const Store *store, const Backlog *backlog)
{
    Backlog adjusted = *backlog;
    if (backlog->source.name && known(backlog->messages) &&
        backlog->messages < store->index_bytes / INDEX_ENTRY / SMALL_DIVISOR)
        adjusted.source.cause = GROWTH_LEFTOVER;
    run->finding->measure = (double)store->index_bytes;
    backlog_explain(run, store, &adjusted, REBUILD_ADVICE);
}

static void check_index_growth(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (!has_index_size(run, store) || store->index_bytes < MIN_INDEX_GAIN)
        return;
    Gain overall = gain_of(run, store, WINDOW_LONGEST);
    Gain recently = gain_of(run, store, WINDOW_SHORTEST);
    if (recently.index <= 0 ||
        overall.index < MAX(MIN_INDEX_GAIN, store->index_bytes / SMALL_DIVISOR))
        return;
    bool large = store->index_bytes > run->thresholds->index_note;
    finding_raise(run, large ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                  "The index of store %s grew by %s to %s in the last %s", store->label,
                  bytes_text(run, overall.index), bytes_text(run, store->index_bytes),
                  duration_text(run, overall.length));
    explain_index(run, store, backlog);
}

static void check_index_size(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (!has_index_size(run, store))
        return;
    bool huge = store->index_bytes > run->thresholds->index_warning;
    if (!huge && store->index_bytes <= run->thresholds->index_note)
        return;
    finding_raise(run, huge ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                  "The index of store %s is %s", store->label, bytes_text(run, store->index_bytes));
    add_evidence(run, "a large index slows each start after a crash, and each backup");
    explain_index(run, store, backlog);
    backlog_cite_deepest(run, store);
}

/* The journals' bytes, each store counted once. */
static Number journal_bytes(const Catalog *catalog)
{
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        if (store->broker == catalog->stores.items[0].broker)
            bytes = number_add(bytes, store->used_bytes);
    return bytes;
}

static const PastRecovery *last_rebuild(const RecentHistory *recent)
{
    const PastRecovery *last = NULL;
    FOR_EACH (const PastRecovery, item, recent->recoveries)
        if (item->took > 0 && item->bytes > 0 && item->records >= MIN_REPLAY_RECORDS &&
            item->bytes / item->records <= MAX_MEAN_RECORD)
            last = item;
    return last;
}

/* Whether each recent recovery took longer than the one before, and long enough to matter. */
static bool are_recoveries_slowing(const RecentHistory *recent, Millis limit)
{
    if (recent->recoveries.count < TREND_RUNS)
        return false;
    const PastRecovery *last = &recent->recoveries.items[recent->recoveries.count - 1];
    const PastRecovery *first = last - (TREND_RUNS - 1);
    for (const PastRecovery *item = first; item < last; item++)
        if (item->took < 0 || item->took >= item[1].took)
            return false;
    return last->took > first->took + first->took / 2 && last->took > limit / SMALL_DIVISOR;
}

static void check_recovery(CheckRun *run)
{
    if (!require_list(run, &run->snapshot->catalog->stores_state))
        return;
    Number bytes = journal_bytes(run->snapshot->catalog);
    if (!known(bytes)) {
        check_unavailable(run, "the size of the journals is unknown");
        return;
    }
    const PastRecovery *sample = last_rebuild(run->recent);
    double rate =
        sample ? (double)sample->bytes * SECOND / (double)sample->took : DEFAULT_REPLAY_RATE;
    Millis expected = (Millis)fmin((double)bytes * SECOND / rate, 1000.0 * DAY);
    bool slow = expected > run->thresholds->rebuild_over;
    bool slowing = are_recoveries_slowing(run->recent, run->thresholds->rebuild_over);
    if (!slow && !slowing)
        return;
    finding_raise(run, slow ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
                  "An index rebuild would keep the %s down for about %s%s",
                  run->pair->single ? "broker" : "pair", duration_text(run, expected),
                  slowing ? ", and recoveries are taking longer each time" : "");
    run->finding->measure = (double)expected;
    add_evidence(run, "%s of journals at %s/s, %s", bytes_text(run, bytes),
                 bytes_text(run, (Number)fmin(rate, 1e15)),
                 sample ? "the rate of the last long replay"
                        : "an assumed rate: no long replay is on record");
    size_t count = run->recent->recoveries.count;
    for (size_t i = count - MIN(count, TREND_RUNS); i < count; i++) {
        const PastRecovery *item = &run->recent->recoveries.items[i];
        add_evidence(run, "%s: %s records were replayed in %s", date_text(run, item->at),
                     count_text(run, item->records), duration_text(run, item->took));
    }
}

static const char *xml_escaped(Arena *arena, const char *text)
{
    static const char *const ENTITIES[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    Buf escaped = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < COUNT_OF(ENTITIES) && ENTITIES[*at])
            buf_add_text(&escaped, ENTITIES[*at]);
        else if (*at < ' ')
            buf_printf(&escaped, "&#%d;", *at);
        else
            buf_add(&escaped, at, 1);
    return buf_finish(&escaped, arena);
}

static const char *separate_store_advice(CheckRun *run, const DestinationRow *row)
{
    static const char ADAPTER[] = "  <persistenceAdapter><kahaDB/></persistenceAdapter>\n";
    const Destination *item = row->destination;
    bool plain = row->store->kind == STORE_KAHADB;
    const char *filter =
        arena_printf(run->arena, "<filteredKahaDB %s=\"%s\">\n%s</filteredKahaDB>\n",
                     item->kind == DESTINATION_TOPIC ? "topic" : "queue",
                     xml_escaped(run->arena, item->name), ADAPTER);
    const char *edit =
        arena_printf(run->arena, "add to <filteredPersistenceAdapters>:\n%s", filter);
    if (plain)
        edit = arena_printf(
            run->arena,
            "replace <kahaDB> with:\n"
            "<mKahaDB directory=\"A NEW SHARED DIRECTORY\"><filteredPersistenceAdapters>\n"
            "%s<filteredKahaDB>\n"
            "%s</filteredKahaDB>\n"
            "</filteredPersistenceAdapters></mKahaDB>\n",
            filter, ADAPTER);
    return arena_printf(run->arena,
                        "Give it a store of its own. On %s, %sChanging filters does not "
                        "move stored messages: drain %s first, or they are left behind.",
                        run->pair->single ? "the broker" : "both brokers", edit,
                        plain ? "every destination" : "it");
}

/* `pending` and `dequeued` are the counts of the queue or subscription that may be slow. Returns
 * true if a finding was raised. */
static bool check_neighbour(CheckRun *run, const Backlog *backlogs, const DestinationRow *row,
                            Number pending, Number dequeued)
{
    const Store *store = row->store;
    if (!store || store->journal_files <= MIN_FILES || pending <= 0 || dequeued >= pending)
        return false;
    const Backlog *backlog = &backlogs[store - run->snapshot->catalog->stores.items];
    const Destination *fast = backlog->busiest;
    if (!fast || fast == row->destination ||
        backlog->busiest_dequeued <= run->thresholds->backlog_over ||
        fast->depth > backlog->busiest_dequeued / SMALL_DIVISOR)
        return false;
    bool costly = store->journal_files >= run->thresholds->pinned_files;
    finding_raise(
        run, costly ? SEVERITY_WARNING : SEVERITY_INFO, destination_subject(run, row->destination),
        "The slow %s shares store %s with the fast %s", destination_title(run, row->destination),
        store->label, destination_title(run, fast));
    run->finding->measure = (double)pending;
    set_advice(run, separate_store_advice(run, row));
    add_evidence(run, "it holds %s; %s were consumed since the broker started",
                 messages_text(run, pending), count_text(run, dequeued));
    add_evidence(run, "%s were consumed from %s; the store has %s journal files",
                 count_text(run, backlog->busiest_dequeued), fast->name,
                 count_text(run, store->journal_files));
    return true;
}

/* A queue with a working consumer does not count as slow, however recently the consumer started. */
static bool is_unattended(const DestinationRow *row)
{
    return row->dlq || row->destination->consumers == 0 || !(trend_mean(row->destination->out) > 0);
}

static void check_neighbours(CheckRun *run)
{
    const Catalog *catalog = run->snapshot->catalog;
    size_t broker = require_active_broker(run);
    if (broker == NO_BROKER || !require_list(run, &catalog->stores_state) ||
        !require_list(run, &catalog->subscriptions_state))
        return;
    Backlog *backlogs = backlog_of_stores(catalog);
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->broker == broker && is_unattended(row))
            check_neighbour(run, backlogs, row, row->destination->depth,
                            row->destination->dequeued);
    bool *raised = xcalloc(catalog->destinations.count + 1, sizeof *raised);
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        const DestinationRow *topic =
            row->broker == broker ? subscription_topic_row(catalog, row) : NULL;
        bool *done = topic ? &raised[topic - catalog->destinations.items] : NULL;
        if (done && !*done)
            *done = check_neighbour(run, backlogs, topic, row->subscription->pending,
                                    row->subscription->dequeued);
    }
    free(raised);
    free(backlogs);
}

/* The total gain in bytes of the stores that keep growing. */
static Gain steady_gain(CheckRun *run, size_t broker)
{
    Gain all = {0};
    FOR_EACH (const Store, store, run->snapshot->catalog->stores) {
        if (store->broker != broker || store->journal_files < MIN_FILES)
            continue;
        Gain overall = gain_of(run, store, WINDOW_LONGEST);
        if (is_growing(overall, gain_of(run, store, WINDOW_SHORTEST)))
            all = (Gain){overall.length, .bytes = number_add(all.bytes, overall.bytes)};
    }
    return all;
}

/* Returns the active broker if it has a storeUsage limit, or else NO_BROKER. */
static size_t find_limited_broker(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    if (broker == NO_BROKER)
        return broker;
    const BrokerStats *stats = run->snapshot->brokers[broker].stats;
    if (!stats || stats->store_percent < 0 || !known(stats->store_limit)) {
        check_unavailable(run, "Jolokia did not return the store's usage");
        return NO_BROKER;
    }
    return stats->store_limit > 0 ? broker : NO_BROKER;
}

static void check_filling(CheckRun *run)
{
    size_t broker = find_limited_broker(run);
    if (broker == NO_BROKER)
        return;
    Gain gain = steady_gain(run, broker);
    const BrokerStats *stats = run->snapshot->brokers[broker].stats;
    const Thresholds *thresholds = run->thresholds;
    Number free_percent = 100 - MIN(stats->store_percent, 100);
    double free_bytes = (double)stats->store_limit * (double)free_percent / 100;
    double left = gain.bytes > 0 ? free_bytes / (double)gain.bytes * (double)gain.length : INFINITY;
    if (free_percent >= thresholds->disk_warning && left >= (double)thresholds->full_within)
        return;
    bool dated = free_percent > 0 && left < 1000.0 * DAY;
    finding_raise(
        run, free_percent < thresholds->disk_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, NULL,
        "The store is at %s%% of its limit%s%s", count_text(run, stats->store_percent),
        dated ? ", and will be full in about " : "", dated ? duration_text(run, (Millis)left) : "");
    run->finding->measure = (double)stats->store_percent;
    add_evidence(run, "the storeUsage limit is %s; at 100%% producers are blocked",
                 bytes_text(run, stats->store_limit));
    if (gain.bytes > 0)
        add_evidence(run, "it grew by %s in the last %s", bytes_text(run, gain.bytes),
                     duration_text(run, gain.length));
    else
        add_evidence(
            run, "history shows no steady growth, so there is no estimate of when it will be full");
    store_limit_explain(run, broker);
}

static void check_lowered_limit(CheckRun *run)
{
    size_t broker = find_limited_broker(run);
    if (broker == NO_BROKER || !require_installation(run, broker) ||
        !store_limit_is_outdated(run, broker))
        return;
    const Broker *active = &run->snapshot->brokers[broker];
    finding_raise(run, SEVERITY_WARNING, active->name,
                  "%s will block its producers at %s, which is less than its configured limit",
                  active->name, bytes_text(run, active->stats->store_limit));
    store_limit_explain(run, broker);
}

static const Check CHECKS[] = {
    {"journal-growth", .each_store = check_journal_growth},
    {"journals-pinned", .each_store = check_pinned},
    {"index-growing", .each_store = check_index_growth},
    {"index-bloat", .each_store = check_index_size},
    {"long-recovery", .run = check_recovery,
     .cause = "A lost or damaged index is rebuilt from every journal file, and no broker is active "
              "meanwhile.",
     .advice = "Shrink the journals. `amqtop journal` shows what pins each file."},
    {"slow-neighbour", .run = check_neighbours,
     .cause = "Each pending message pins a whole journal file, which is mostly filled with other "
              "destinations' traffic."},
    {"store-filling", .run = check_filling,
     .cause = "Messages arrive faster than they are consumed, or old messages pin journal files."},
    {"store-limit-lowered", .run = check_lowered_limit},
};

const CheckGroup GROWTH_CHECKS = CHECK_GROUP(CHECKS);

/* Stores that grow or stay large, what keeps them so, and what that will cost. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/buf.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/check_util.h"
#include "probes/checks/findings/usage_limit.h"
#include "probes/checks/stores.h"

enum {
    LEAST_FILES = 2,            /* a store that keeps up gains and loses one file all day */
    LEAST_INDEX_GAIN = 1 << 20, /* bytes */
    LITTLE_PARTS = 10,          /* a tenth of something is little of it */
    INDEX_ENTRY = 2048,         /* bytes, well above what one pending message takes of an index */
    DEFAULT_PACE = 10 << 20,    /* bytes of journal that a rebuild reads in a second */
    LEAST_REPLAY = 10000,       /* records, for a replay to show a pace */
    LARGEST_RECORD =
        64 << 10, /* bytes on average; with more, only the journal's end was replayed */
    CREEP_RUNS = 3,
};

static const char REBUILD[] = "An index never shrinks by itself. Rebuild it at a quiet time with "
                              "`amqtop rebuild-index NAME`, "
                              "which stops both brokers; its plan says for how long.";
static const char CLEAN_UP[] =
    "The broker deletes unused journal files every 30 seconds, or on its gc operation. If they "
    "stay, `amqtop journal` says why.";

static const Catalog *catalog_of(const CheckRun *run)
{
    return run->input->snapshot->catalog;
}

typedef void StoreJudge(CheckRun *run, const Store *store, const Backlog *backlog);

static void each_store(CheckRun *run, StoreJudge *judge)
{
    const Catalog *catalog = catalog_of(run);
    if (!audit_has_list(run, &catalog->stores_state))
        return;
    Backlog *backlogs = backlog_of_stores(catalog);
    FOR_EACH (const Store, store, catalog->stores) {
        if (store->broker && catalog_store(catalog, 0, store->directory))
            continue; /* in a split-brain both brokers show the one store */
        if (known(store->journal_files) && known(store->used_bytes))
            judge(run, store, &backlogs[store - catalog->stores.items]);
        else
            check_unavailable(run, "the journals of store %s were not seen", store->label);
    }
    free(backlogs);
}

/* A store at the start of a span, and what it has gained since. A gain may be UNKNOWN. */
typedef struct {
    Millis length;
    Number files, bytes, index;
} Gain;

static Number difference(Number from, Number to)
{
    return number_add(to, number_multiply(from, -1));
}

static Gain gain_of(CheckRun *run, const Store *store, SpanChoice choice)
{
    static const Store UNBORN = {0};
    TrendWindow span = survey_need_span(run, store->broker, choice);
    const Store *old = span.then ? catalog_store(span.then, store->broker, store->directory) : NULL;
    if (!old && span.then && span.then->stores_state.known)
        old = &UNBORN;
    if (!old && span.then)
        check_skip(run, "the stores could not be read earlier");
    if (!old)
        return (Gain){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return (Gain){span.length, difference(old->journal_files, store->journal_files),
                  difference(old->used_bytes, store->used_bytes),
                  difference(old->index_bytes, store->index_bytes)};
}

/* Over all of the history, and still of late. */
static bool is_growing(Gain overall, Gain lately)
{
    return overall.files >= LEAST_FILES && overall.bytes > 0 && lately.bytes > 0 &&
           lately.files >= 0;
}

static void judge_journal_growth(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (store->journal_files < LEAST_FILES)
        return;
    Gain overall = gain_of(run, store, SPAN_LONGEST);
    Gain lately = gain_of(run, store, SPAN_SHORTEST);
    if (!is_growing(overall, lately))
        return;
    bool large = store->journal_files >= run->thresholds->pinned_files;
    Finding *finding =
        finding_raise(run, large ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                      "Store %s grew by %s journal files (%s) in the last %s", store->label,
                      audit_count(run, overall.files), audit_bytes(run, overall.bytes),
                      audit_duration(run, overall.length));
    finding_add_evidence(run, finding, "now %s files with %s; %s of that came in the last %s",
                         audit_count(run, store->journal_files),
                         audit_bytes(run, store->used_bytes), audit_bytes(run, lately.bytes),
                         audit_duration(run, lately.length));
    finding->measure = (double)store->used_bytes;
    backlog_explain_files(run, finding, store, backlog, CLEAN_UP);
}

static void check_journal_growth(CheckRun *run)
{
    each_store(run, judge_journal_growth);
}

static void report_unseen_backlog(CheckRun *run, const Store *store)
{
    if (audit_has_list(run, &catalog_of(run)->destinations_state))
        check_unavailable(run, "the broker did not tell what is pending in store %s", store->label);
}

static void judge_pinned(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (store->journal_files < run->thresholds->pinned_files || !store_has_destinations(store))
        return;
    if (!known(backlog->bytes)) {
        report_unseen_backlog(run, store);
        return;
    }
    if (backlog->bytes >= store->used_bytes / LITTLE_PARTS)
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, store->label,
                      "Store %s keeps %s journal files (%s) for only %s of pending messages",
                      store->label, audit_count(run, store->journal_files),
                      audit_bytes(run, store->used_bytes), audit_bytes(run, backlog->bytes));
    finding->measure = (double)store->journal_files;
    backlog_explain_files(run, finding, store, backlog, CLEAN_UP);
}

static void check_pinned(CheckRun *run)
{
    each_store(run, judge_pinned);
}

static bool has_index_size(CheckRun *run, const Store *store)
{
    if (!known(store->index_bytes) && store->kind != STORE_TRANSACTIONS &&
        !run->result->lacks_access)
        check_unavailable(run, "the index of store %s was not seen; only SSH shows its size",
                          store->label);
    return known(store->index_bytes);
}

/* A few messages do not account for a large index. */
static void explain_index(CheckRun *run, Finding *finding, const Store *store,
                          const Backlog *backlog)
{
    Backlog fitting = *backlog;
    if (backlog->holder.name && known(backlog->messages) &&
        backlog->messages < store->index_bytes / INDEX_ENTRY / LITTLE_PARTS)
        fitting.holder.driver = DRIVER_NOTHING;
    finding->measure = (double)store->index_bytes;
    backlog_explain(run, finding, store, &fitting, REBUILD);
}

static void judge_index_growth(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (!has_index_size(run, store) || store->index_bytes < LEAST_INDEX_GAIN)
        return;
    Gain overall = gain_of(run, store, SPAN_LONGEST);
    Gain lately = gain_of(run, store, SPAN_SHORTEST);
    if (lately.index <= 0 ||
        overall.index < MAX(LEAST_INDEX_GAIN, store->index_bytes / LITTLE_PARTS))
        return;
    bool large = store->index_bytes > run->thresholds->index_note;
    Finding *finding =
        finding_raise(run, large ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                      "The index of store %s grew by %s to %s in the last %s", store->label,
                      audit_bytes(run, overall.index), audit_bytes(run, store->index_bytes),
                      audit_duration(run, overall.length));
    explain_index(run, finding, store, backlog);
}

static void check_index_growth(CheckRun *run)
{
    each_store(run, judge_index_growth);
}

static void judge_index_size(CheckRun *run, const Store *store, const Backlog *backlog)
{
    if (!has_index_size(run, store))
        return;
    bool huge = store->index_bytes > run->thresholds->index_warning;
    if (!huge && store->index_bytes <= run->thresholds->index_note)
        return;
    Finding *finding = finding_raise(run, huge ? SEVERITY_WARNING : SEVERITY_INFO, store->label,
                                     "The index of store %s is %s", store->label,
                                     audit_bytes(run, store->index_bytes));
    finding_add_evidence(run, finding,
                         "a large index slows each start after a crash, and each backup");
    explain_index(run, finding, store, backlog);
    backlog_name_index_holder(run, finding, store);
}

static void check_index_size(CheckRun *run)
{
    each_store(run, judge_index_size);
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
    FOR_EACH (const PastRecovery, it, recent->recoveries)
        if (it->took > 0 && it->bytes > 0 && it->records >= LEAST_REPLAY &&
            it->bytes / it->records <= LARGEST_RECORD)
            last = it;
    return last;
}

/* The first of the last few, if each took longer than the one before and it begins to matter. */
static const PastRecovery *creeping(const RecentHistory *recent, Millis limit)
{
    if (recent->recoveries.count < CREEP_RUNS)
        return NULL;
    const PastRecovery *last = &recent->recoveries.items[recent->recoveries.count - 1];
    const PastRecovery *first = last - (CREEP_RUNS - 1);
    for (const PastRecovery *it = first; it < last; it++)
        if (it->took < 0 || it->took >= it[1].took)
            return NULL;
    return last->took > first->took + first->took / 2 && last->took > limit / LITTLE_PARTS ? first
                                                                                           : NULL;
}

static void add_recoveries(CheckRun *run, Finding *finding)
{
    const RecentHistory *recent = run->input->recent;
    size_t count = recent->recoveries.count;
    for (size_t i = count - MIN(count, CREEP_RUNS); i < count; i++) {
        const PastRecovery *it = &recent->recoveries.items[i];
        finding_add_evidence(run, finding, "%s: %s records were replayed in %s",
                             audit_date(run, it->at), audit_count(run, it->records),
                             audit_duration(run, it->took));
    }
}

static void check_recovery(CheckRun *run)
{
    if (!audit_has_list(run, &catalog_of(run)->stores_state))
        return;
    Number bytes = journal_bytes(catalog_of(run));
    if (!known(bytes)) {
        check_unavailable(run, "the size of the journals was not seen");
        return;
    }
    const PastRecovery *sample = last_rebuild(run->input->recent);
    double pace = sample ? (double)sample->bytes * SECOND / (double)sample->took : DEFAULT_PACE;
    Millis expected = (Millis)fmin((double)bytes * SECOND / pace, 1000.0 * DAY);
    bool slow = expected > run->thresholds->rebuild_over;
    bool creeps = creeping(run->input->recent, run->thresholds->rebuild_over);
    if (!slow && !creeps)
        return;
    Finding *finding = finding_raise(run, slow ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
                                     "An index rebuild would keep the pair down for about %s%s",
                                     audit_duration(run, expected),
                                     creeps ? ", and recoveries are taking longer each time" : "");
    finding->measure = (double)expected;
    finding_add_evidence(run, finding, "%s of journals at %s/s, %s", audit_bytes(run, bytes),
                         audit_bytes(run, (Number)fmin(pace, 1e15)),
                         sample ? "the pace of the last long replay"
                                : "an assumed pace: no long replay is on record");
    add_recoveries(run, finding);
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

static const char *parting_advice(CheckRun *run, const DestinationRow *row)
{
    static const char ADAPTER[] = "  <persistenceAdapter><kahaDB/></persistenceAdapter>\n";
    const Destination *it = row->destination;
    const char *filter =
        arena_printf(run->arena, "<filteredKahaDB %s=\"%s\">\n%s</filteredKahaDB>\n",
                     it->kind == DESTINATION_TOPIC ? "topic" : "queue",
                     xml_escaped(run->arena, it->name), ADAPTER);
    const char *instructions =
        row->store->kind != STORE_KAHADB
            ? arena_printf(run->arena, "add to <filteredPersistenceAdapters>:\n%s", filter)
            : arena_printf(
                  run->arena,
                  "replace <kahaDB> with:\n<mKahaDB directory=\"A NEW SHARED FOLDER\">"
                  "<filteredPersistenceAdapters>\n%s<filteredKahaDB>\n%s</filteredKahaDB>\n"
                  "</filteredPersistenceAdapters></mKahaDB>\n",
                  filter, ADAPTER);
    return arena_printf(run->arena,
                        "Give it a store of its own. On both brokers, %sChanging filters does not "
                        "move stored messages: drain %s first, or they are left behind.",
                        instructions,
                        row->store->kind == STORE_KAHADB ? "every destination" : "it");
}

/* `held` and `taken` are the messages that wait in it, and those taken since the broker started. */
static bool judge_neighbour(CheckRun *run, const Backlog *backlogs, const DestinationRow *row,
                            Number held, Number taken)
{
    const Store *store = row->store;
    if (!store || store->journal_files <= LEAST_FILES || held <= 0 || taken >= held)
        return false;
    const Backlog *backlog = &backlogs[store - catalog_of(run)->stores.items];
    const Destination *fast = backlog->busiest;
    if (!fast || fast == row->destination ||
        backlog->busiest_taken <= run->thresholds->backlog_over ||
        fast->depth > backlog->busiest_taken / LITTLE_PARTS)
        return false;
    bool costly = store->journal_files >= run->thresholds->pinned_files;
    Finding *finding = finding_raise(
        run, costly ? SEVERITY_WARNING : SEVERITY_INFO, survey_subject(run, row->destination),
        "The slow %s shares store %s with the fast %s", survey_title(run, row->destination),
        store->label, survey_title(run, fast));
    finding->measure = (double)held;
    finding->advice = parting_advice(run, row);
    finding_add_evidence(run, finding, "it holds %s; %s were taken since the broker started",
                         survey_messages(run, held), audit_count(run, taken));
    finding_add_evidence(run, finding, "%s were taken from %s; the store has %s journal files",
                         audit_count(run, backlog->busiest_taken), fast->name,
                         audit_count(run, store->journal_files));
    return true;
}

/* A consumer that works makes no slow queue, however new it is. */
static bool is_unattended(const DestinationRow *row)
{
    return row->dlq || row->destination->consumers == 0 || !(trend_mean(row->destination->out) > 0);
}

static void check_neighbours(CheckRun *run)
{
    const Catalog *catalog = catalog_of(run);
    size_t broker = survey_broker(run);
    if (broker == PAIR_SIZE || !audit_has_list(run, &catalog->stores_state) ||
        !audit_has_list(run, &catalog->subscriptions_state))
        return;
    Backlog *backlogs = backlog_of_stores(catalog);
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->broker == broker && is_unattended(row))
            judge_neighbour(run, backlogs, row, row->destination->depth,
                            row->destination->dequeued);
    bool *raised = xcalloc(catalog->destinations.count + 1, sizeof *raised);
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        const DestinationRow *topic =
            row->broker == broker ? subscription_topic_row(catalog, row) : NULL;
        bool *done = topic ? &raised[topic - catalog->destinations.items] : NULL;
        if (done && !*done)
            *done = judge_neighbour(run, backlogs, topic, row->subscription->pending,
                                    row->subscription->dequeued);
    }
    free(raised);
    free(backlogs);
}

/* What the stores that keep growing gain together, in bytes over `length`. */
static Gain steady_gain(CheckRun *run, size_t broker)
{
    Gain all = {0};
    FOR_EACH (const Store, store, catalog_of(run)->stores) {
        if (store->broker != broker || store->journal_files < LEAST_FILES)
            continue;
        Gain overall = gain_of(run, store, SPAN_LONGEST);
        if (is_growing(overall, gain_of(run, store, SPAN_SHORTEST)))
            all = (Gain){overall.length, .bytes = number_add(all.bytes, overall.bytes)};
    }
    return all;
}

static void judge_filling(CheckRun *run, size_t broker, Gain gain)
{
    const BrokerStats *stats = run->input->snapshot->brokers[broker].stats;
    const Thresholds *thresholds = run->thresholds;
    Number free_percent = 100 - MIN(stats->store_percent, 100);
    double room = (double)stats->store_limit * (double)free_percent / 100;
    double left = gain.bytes > 0 ? room / (double)gain.bytes * (double)gain.length : INFINITY;
    if (free_percent >= thresholds->disk_warning && left >= (double)thresholds->full_within)
        return;
    bool dated = free_percent > 0 && left < 1000.0 * DAY;
    Finding *finding = finding_raise(
        run, free_percent < thresholds->disk_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, NULL,
        "The store is at %s%% of its limit%s%s", audit_count(run, stats->store_percent),
        dated ? ", and will be full in about " : "",
        dated ? audit_duration(run, (Millis)left) : "");
    finding->measure = (double)stats->store_percent;
    finding_add_evidence(run, finding, "the storeUsage limit is %s; at 100%% producers are blocked",
                         audit_bytes(run, stats->store_limit));
    if (gain.bytes > 0)
        finding_add_evidence(run, finding, "it grew by %s in the last %s",
                             audit_bytes(run, gain.bytes), audit_duration(run, gain.length));
    else
        finding_add_evidence(run, finding,
                             "history shows no steady growth to tell when it is full");
    store_limit_explain(run, finding, broker);
}

/* The broker that serves, if it has a storeUsage limit; else PAIR_SIZE. */
static size_t find_limited_broker(CheckRun *run)
{
    size_t broker = survey_broker(run);
    if (broker == PAIR_SIZE)
        return broker;
    const BrokerStats *stats = run->input->snapshot->brokers[broker].stats;
    if (!stats || stats->store_percent < 0 || !known(stats->store_limit)) {
        check_unavailable(run, "Jolokia did not give the store's usage");
        return PAIR_SIZE;
    }
    return stats->store_limit > 0 ? broker : PAIR_SIZE;
}

static void check_filling(CheckRun *run)
{
    size_t broker = find_limited_broker(run);
    if (broker < PAIR_SIZE)
        judge_filling(run, broker, steady_gain(run, broker));
}

static void check_lowered_limit(CheckRun *run)
{
    size_t broker = find_limited_broker(run);
    if (broker == PAIR_SIZE || !audit_installation(run, broker) ||
        !store_limit_is_outdated(run, broker))
        return;
    const Broker *judged = &run->input->snapshot->brokers[broker];
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, judged->name,
                      "%s will block its producers at %s, which is less than its configured limit",
                      judged->name, audit_bytes(run, judged->stats->store_limit));
    store_limit_explain(run, finding, broker);
}

static const Check CHECKS[] = {
    {"journal-growth", check_journal_growth, NULL, NULL},
    {"journals-pinned", check_pinned, NULL, NULL},
    {"index-growing", check_index_growth, NULL, NULL},
    {"index-bloat", check_index_size, NULL, NULL},
    {"long-recovery", check_recovery,
     "A lost or damaged index is rebuilt from every journal file, and no broker serves meanwhile.",
     "Shrink the journals. `amqtop journal` says what holds each file."},
    {"slow-neighbour", check_neighbours,
     "Each message that waits keeps a whole journal file, filled with its neighbours' traffic.",
     NULL},
    {"store-filling", check_filling, "Messages come faster than they go, or old ones pin files.",
     NULL},
    {"store-limit-lowered", check_lowered_limit, NULL, NULL},
};

const CheckGroup GROWTH_CHECKS = CHECK_GROUP(CHECKS);

#include "views/output/prometheus.h"

#include <math.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/base/utf8.h"
#include "probes/model/oldest_messages.h"
#include "views/output/metric_rows.h"

typedef struct Metric Metric;

/* One metric of one row. */
typedef struct {
    FILE *out;
    const Metric *metric;
    const Snapshot *snapshot;
    const MetricRows *lists; /* all of the pair's, by RowList */
    const MetricRow *row;
} Series;

struct Metric {
    const char *name; /* follows "amqtop_"; a counter's name ends in "_total" */
    RowList list;
    void (*print)(const Series *series);
    size_t field; /* an offset in the row's item, for a `print` that serves several metrics */
    const char *help;
};

/* The output does not depend on the locale. A control character or an invalid byte is written as
 * \xNN, so that different names keep different labels. */
static void print_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=\"", name);
    while (*value) {
        const char *start = value;
        uint32_t code = utf8_next(&value);
        if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *start);
        else if (code < ' ' || (code >= 0x7f && code < 0xa0) || (code > 0x7f && value == start + 1))
            fprintf(out, "\\\\x%02x", (unsigned char)value[-1]);
        else
            fwrite(start, 1, (size_t)(value - start), out);
    }
    fputc('"', out);
}

static void print_labels(FILE *out, const char *const *labels)
{
    for (; *labels; labels += 2) {
        fputc(',', out);
        print_label(out, labels[0], labels[1]);
    }
}

/* `labels` follow those of the row. They are names and values in turn, and end with NULL. */
static void print_sample(const Series *series, double figure, const char *const *labels)
{
    if (isnan(figure))
        return;
    fprintf(series->out, "amqtop_%s{", series->metric->name);
    print_label(series->out, "pair", series->snapshot->pair);
    print_labels(series->out, series->row->labels);
    print_labels(series->out, labels);
    fprintf(series->out, "} %.15g\n", figure);
}

#define SAMPLE(series, figure, ...) \
    print_sample(series, figure, (const char *[]){__VA_ARGS__, NULL})

/* Fields */

static const void *field_of(const Series *series)
{
    return (const char *)series->row->item + series->metric->field;
}

static void number(const Series *series)
{
    SAMPLE(series, figure_of(*(const Number *)field_of(series)), NULL);
}

static void percent_as_ratio(const Series *series)
{
    SAMPLE(series, figure_of(*(const Number *)field_of(series)) / 100, NULL);
}

static void millis_as_seconds(const Series *series)
{
    SAMPLE(series, figure_of(*(const Number *)field_of(series)) / SECOND, NULL);
}

/* The JVM and the broker report a limit that is not set as -1 or 0. */
static void limit(const Series *series)
{
    if (*(const Number *)field_of(series) > 0)
        number(series);
}

static void fact(const Series *series)
{
    Tristate value = *(const Tristate *)field_of(series);
    SAMPLE(series, value == TRI_UNKNOWN ? (double)NAN : value == YES, NULL);
}

/* The pair */

/* A rule that fires when `healthy` is 0 must not fire for a single broker. */
static bool is_possible(const Snapshot *snapshot, Verdict verdict)
{
    return snapshot->single ? verdict != VERDICT_HEALTHY && verdict != VERDICT_NO_STANDBY
                            : verdict != VERDICT_SINGLE;
}

static void verdicts(const Series *series)
{
    for (Verdict verdict = VERDICT_UNKNOWN; verdict <= VERDICT_SINGLE; verdict++)
        if (is_possible(series->snapshot, verdict))
            SAMPLE(series, verdict == series->snapshot->verdict, "verdict", verdict_name(verdict));
}

static void known_lists(const Series *series)
{
    const Catalog *catalog = series->snapshot->catalog;
    SAMPLE(series, catalog->destinations_state.known, "list", "queues");
    SAMPLE(series, catalog->subscriptions_state.known, "list", "subscriptions");
    SAMPLE(series, catalog->stores_state.known, "list", "stores");
    SAMPLE(series, metric_rows_have_all_clients(series->snapshot), "list", "clients");
}

static void list_age(const Series *series, const ListState *state, const char *name)
{
    if (state->known)
        SAMPLE(series, (double)(series->snapshot->at - state->read_at) / SECOND, "list", name);
}

static void list_ages(const Series *series)
{
    const Catalog *catalog = series->snapshot->catalog;
    list_age(series, &catalog->destinations_state, "queues");
    list_age(series, &catalog->subscriptions_state, "subscriptions");
    list_age(series, &catalog->stores_state, "stores");
}

static void left_out(const Series *series)
{
    for (const MetricRows *list = series->lists; list < series->lists + ROW_LISTS; list++)
        if (list->name)
            SAMPLE(series, (double)list->left_out, "list", list->name);
}

static double count_findings(const Review *review, const char *id, Severity severity)
{
    double count = 0;
    FOR_EACH (const Finding, finding, review->findings)
        count +=
            finding->severity == severity && !finding->muted_because && str_equal(finding->id, id);
    return count > 0 ? count : NAN;
}

static void findings(const Series *series)
{
    const Review *review = series->snapshot->review;
    if (!review)
        return;
    FOR_EACH (const CheckResult, check, review->checks)
        for (Severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++)
            SAMPLE(series, count_findings(review, check->id, severity), "id", check->id, "severity",
                   severity_name(severity));
}

static void unavailable_checks(const Series *series)
{
    if (!series->snapshot->review)
        return;
    double count = 0;
    FOR_EACH (const CheckResult, check, series->snapshot->review->checks)
        count += check->lacks_access;
    SAMPLE(series, count, NULL);
}

/* Brokers */

static void roles(const Series *series)
{
    const Broker *broker = series->row->item;
    for (Role role = ROLE_UNKNOWN; role <= ROLE_DOWN; role++)
        SAMPLE(series, role == broker->role, "role", role_name(role));
}

static void has_lock(const Series *series)
{
    const Broker *broker = series->row->item;
    if (series->snapshot->lock.known && broker->role != ROLE_UNKNOWN)
        SAMPLE(series, broker->owns_lock, NULL);
}

static void recovery_progress(const Series *series)
{
    const Broker *broker = series->row->item;
    SAMPLE(series, broker->recovery ? broker->recovery->percent / 100 : NAN, NULL);
}

static void recovery_remaining(const Series *series)
{
    const Broker *broker = series->row->item;
    SAMPLE(series, broker->recovery ? figure_of(broker->recovery->eta) / SECOND : NAN, NULL);
}

static void disk_latency(const Series *series)
{
    const StoreIo *io = field_of(series);
    if (!io->source)
        return;
    SAMPLE(series, io->read_ms / SECOND, "operation", "read");
    SAMPLE(series, io->write_ms / SECOND, "operation", "write");
}

static void disk_rate(const Series *series)
{
    const StoreIo *io = field_of(series);
    if (!io->source)
        return;
    SAMPLE(series, trend_latest(io->read_rate), "operation", "read");
    SAMPLE(series, trend_latest(io->write_rate), "operation", "write");
}

/* Queues and subscriptions */

/* The age is that at the reading, since the message may have been consumed since. */
static void oldest_age(const Series *series)
{
    const Destination *queue = series->row->item;
    const OldestMessage *oldest =
        oldest_message_of(series->snapshot->oldest, series->row->broker, queue->name);
    if (series->snapshot->oldest && queue->depth == 0)
        SAMPLE(series, 0, NULL);
    else if (oldest)
        SAMPLE(series,
               known(oldest->sent_at)
                   ? fmax((double)oldest->read_at - (double)oldest->sent_at, 0) / SECOND
                   : NAN,
               NULL);
}

static void offline_time(const Series *series)
{
    const Subscription *durable = series->row->item;
    const Snapshot *snapshot = series->snapshot;
    const Idleness *idle = review_idleness(snapshot->review, durable->client_id, durable->name);
    if (idle && durable->online == NO)
        SAMPLE(series, ((double)snapshot->wall_at - figure_of(idle->offline_since)) / SECOND, NULL);
}

#define PAIR(print, field) ROWS_PAIR, print, offsetof(Snapshot, field)
#define BROKER(print, field) ROWS_BROKERS, print, offsetof(Broker, field)
#define STATS(print, field) ROWS_BROKER_STATS, print, offsetof(BrokerStats, field)
#define QUEUE(print, field) ROWS_QUEUES, print, offsetof(Destination, field)
#define TOPIC(field) ROWS_TOPICS, number, offsetof(Destination, field)
#define DURABLE(print, field) ROWS_SUBSCRIPTIONS, print, offsetof(Subscription, field)
#define STORE(field) ROWS_STORES, number, offsetof(Store, field)
#define TOTAL(list, field) list, number, offsetof(RowTotals, field)

static const Metric METRICS[] = {
    {"look_timestamp_seconds", PAIR(millis_as_seconds, wall_at), "When the pair was polled."},
    {"verdict", ROWS_PAIR, verdicts, 0, "1 for the pair's verdict, 0 for the others."},
    {"store_contested", PAIR(fact, contested), "1 if two brokers write, or wrote, to the store."},
    {"list_known", ROWS_PAIR, known_lists, 0, "1 if the list could be read."},
    {"list_age_seconds", ROWS_PAIR, list_ages, 0, "How long ago the list was read."},
    {"list_left_out", ROWS_PAIR, left_out, 0,
     "Items past the list's limit, which have no samples."},

    {"broker_role", ROWS_BROKERS, roles, 0, "1 for the broker's role, 0 for the others."},
    {"broker_has_lock", ROWS_BROKERS, has_lock, 0, "1 if the broker has the store's lock."},
    {"broker_clients", BROKER(number, clients),
     "Connections to the broker's transport connectors."},
    {"broker_memory_usage_ratio", STATS(percent_as_ratio, memory_percent),
     "The used share of the broker's memoryUsage limit."},
    {"broker_store_usage_ratio", STATS(percent_as_ratio, store_percent),
     "The used share of the broker's storeUsage limit."},
    {"broker_temp_usage_ratio", STATS(percent_as_ratio, temp_percent),
     "The used share of the broker's tempUsage limit."},
    {"broker_memory_limit_bytes", STATS(limit, memory_limit), "The broker's memoryUsage limit."},
    {"broker_store_limit_bytes", STATS(limit, store_limit), "The broker's storeUsage limit."},
    {"broker_temp_limit_bytes", STATS(limit, temp_limit), "The broker's tempUsage limit."},
    {"broker_heap_used_bytes", STATS(number, heap_used), "The JVM's heap in use."},
    {"broker_heap_limit_bytes", STATS(limit, heap_max), "The JVM's largest heap."},
    {"disk_free_bytes", BROKER(number, filesystem.free_bytes), "Free space under the store."},
    {"disk_size_bytes", BROKER(number, filesystem.total_bytes), "All space under the store."},
    {"disk_latency_seconds", BROKER(disk_latency, io),
     "The recent time for one request to the store's disk or mount."},
    {"disk_bytes_per_second", BROKER(disk_rate, io), "The traffic of the store's disk or mount."},
    {"recovery_progress_ratio", ROWS_BROKERS, recovery_progress, 0,
     "Progress of the store recovery, from 0 to 1."},
    {"recovery_remaining_seconds", ROWS_BROKERS, recovery_remaining, 0,
     "The estimated time until the store recovery ends."},

    {"queue_messages", QUEUE(number, depth), "The queue's depth."},
    {"queue_in_flight_messages", QUEUE(number, in_flight),
     "Messages that were dispatched, and are not acknowledged."},
    {"queue_oldest_message_age_seconds", ROWS_QUEUES, oldest_age, 0,
     "The age of the oldest message when it was last read; 0 for an empty queue."},
    {"queue_memory_usage_ratio", QUEUE(percent_as_ratio, memory_percent),
     "The used share of the queue's memory limit."},
    {"queue_paused", QUEUE(fact, paused), "1 if the queue dispatches no messages."},
    {"queue_consumers", QUEUE(number, consumers), "The queue's consumers."},
    {"queue_producers", QUEUE(number, producers), "The queue's producers, except anonymous ones."},
    {"queue_enqueued_total", QUEUE(number, enqueued),
     "Messages enqueued since the broker started."},
    {"queue_dequeued_total", QUEUE(number, dequeued),
     "Messages dequeued since the broker started."},
    {"queue_expired_total", QUEUE(number, expired), "Messages expired since the broker started."},
    {"topic_consumers", TOPIC(consumers), "The topic's subscribers."},
    {"topic_enqueued_total", TOPIC(enqueued), "Messages published since the broker started."},

    {"subscription_messages", DURABLE(number, pending),
     "Messages that wait for a durable subscription."},
    {"subscription_in_flight_messages", DURABLE(number, in_flight),
     "Messages that were dispatched to a durable subscriber, and are not acknowledged."},
    {"subscription_online", DURABLE(fact, online), "1 if the durable subscriber is connected."},
    {"subscription_offline_seconds", ROWS_SUBSCRIPTIONS, offline_time, 0,
     "The durable subscriber has been offline for at least this long."},

    {"store_journal_files", STORE(journal_files), "A store's journal files."},
    {"store_journal_bytes", STORE(used_bytes), "Bytes written to a store's journal files."},
    {"store_index_bytes", STORE(index_bytes), "The size of a store's index."},
    {"store_messages", STORE(messages), "Messages in a store's queues."},

    {"client_connections", TOTAL(ROWS_CLIENT_HOSTS, count), "Connections from one host."},
    {"client_consumers", TOTAL(ROWS_CONSUMERS, count), "A client's consumers of one destination."},
    {"client_unacked_messages", TOTAL(ROWS_CONSUMERS, unacked),
     "Messages that those consumers hold, and have not acknowledged."},
    {"network_bridges", TOTAL(ROWS_BRIDGES, count), "Bridges of a network connector that are up."},

    {"finding", TOTAL(ROWS_FINDINGS, count), "1 for each finding that is raised and not muted."},
    {"findings", ROWS_PAIR, findings, 0,
     "Findings of a check that are not muted, if there are any."},
    {"blind_checks", ROWS_PAIR, unavailable_checks, 0,
     "Checks that could not run for lack of a connection or a permission."},
};

void prometheus_print(FILE *out, const Fleet *fleet)
{
    Arena *arena = arena_new();
    MetricRows(*lists)[ROW_LISTS] = arena_alloc(arena, fleet->pairs.count + 1, sizeof *lists);
    for (size_t i = 0; i < fleet->pairs.count; i++)
        for (RowList list = 0; list < ROW_LISTS; list++)
            lists[i][list] = metric_rows(arena, fleet->pairs.items[i], list);
    for (const Metric *metric = METRICS; metric < METRICS + COUNT_OF(METRICS); metric++) {
        fprintf(out, "# HELP amqtop_%s %s\n# TYPE amqtop_%s %s\n", metric->name, metric->help,
                metric->name, str_ends(metric->name, "_total") ? "counter" : "gauge");
        for (size_t i = 0; i < fleet->pairs.count; i++)
            FOR_EACH (const MetricRow, row, lists[i][metric->list].rows)
                metric->print(&(Series){out, metric, fleet->pairs.items[i], lists[i], row});
    }
    arena_free(arena);
}

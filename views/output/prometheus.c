#include "views/output/prometheus.h"

#include <math.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/base/utf8.h"

typedef struct Metric Metric;

/* The samples of one metric for one pair. */
typedef struct {
    FILE *out;
    const Metric *metric;
    const Snapshot *snapshot;
} Series;

struct Metric {
    const char *name; /* follows "amqtop_"; a counter's name ends in "_total" */
    void (*print)(const Series *series);
    size_t field; /* the offset of the Number to print, for a `print` that serves several metrics */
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

/* `labels` alternates names and values, and ends with NULL. */
static void print_sample(const Series *series, double figure, const char *const *labels)
{
    if (isnan(figure))
        return;
    fprintf(series->out, "amqtop_%s{", series->metric->name);
    print_label(series->out, "pair", series->snapshot->pair);
    for (; *labels; labels += 2) {
        fputc(',', series->out);
        print_label(series->out, labels[0], labels[1]);
    }
    fprintf(series->out, "} %.15g\n", figure);
}

#define SAMPLE(series, figure, ...) \
    print_sample(series, figure, (const char *[]){__VA_ARGS__, NULL})

static double field_of(const Series *series, const void *row)
{
    return figure_of(*(const Number *)((const char *)row + series->metric->field));
}

static double figure_of_tristate(Tristate fact)
{
    return fact == TRI_UNKNOWN ? (double)NAN : fact == YES;
}

static const char *broker_name(const Series *series, size_t broker)
{
    return series->snapshot->brokers[broker].name;
}

static void polled_at(const Series *series)
{
    SAMPLE(series, (double)series->snapshot->wall_at / SECOND, NULL);
}

static void verdicts(const Series *series)
{
    for (Verdict verdict = VERDICT_UNKNOWN; verdict <= VERDICT_NO_ACTIVE; verdict++)
        SAMPLE(series, verdict == series->snapshot->verdict, "verdict", verdict_name(verdict));
}

static void contested(const Series *series)
{
    SAMPLE(series, figure_of_tristate(series->snapshot->contested), NULL);
}

static void roles(const Series *series)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (Role role = ROLE_UNKNOWN; role <= ROLE_DOWN; role++)
            SAMPLE(series, role == series->snapshot->brokers[i].role, "broker",
                   broker_name(series, i), "role", role_name(role));
}

static void of_brokers(const Series *series)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        SAMPLE(series, field_of(series, &series->snapshot->brokers[i]), "broker",
               broker_name(series, i));
}

static void recoveries(const Series *series)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Recovery *recovery = series->snapshot->brokers[i].recovery;
        SAMPLE(series, recovery ? recovery->percent / 100 : NAN, "broker", broker_name(series, i));
    }
}

static void lists(const Series *series)
{
    const Catalog *catalog = series->snapshot->catalog;
    SAMPLE(series, catalog->destinations_state.known, "list", "queues");
    SAMPLE(series, catalog->subscriptions_state.known, "list", "subscriptions");
    SAMPLE(series, catalog->stores_state.known, "list", "stores");
}

static void of_queues(const Series *series)
{
    FOR_EACH (const DestinationRow, row, series->snapshot->catalog->destinations)
        if (row->destination->kind == DESTINATION_QUEUE)
            SAMPLE(series, field_of(series, row->destination), "broker",
                   broker_name(series, row->broker), "queue", row->destination->name, "dlq",
                   row->dlq ? "true" : "false");
}

static void of_subscriptions(const Series *series)
{
    FOR_EACH (const SubscriptionRow, row, series->snapshot->catalog->subscriptions)
        SAMPLE(series, field_of(series, row->subscription), "broker",
               broker_name(series, row->broker), "client_id", row->subscription->client_id,
               "subscription", row->subscription->name);
}

static void of_stores(const Series *series)
{
    FOR_EACH (const Store, store, series->snapshot->catalog->stores)
        SAMPLE(series, field_of(series, store), "broker", broker_name(series, store->broker),
               "store", store->directory);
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

static const Metric METRICS[] = {
    {"look_timestamp_seconds", polled_at, 0, "When the pair was polled."},
    {"verdict", verdicts, 0, "1 for the pair's verdict, 0 for the others."},
    {"store_contested", contested, 0, "1 if two brokers write, or wrote, to the store."},
    {"broker_role", roles, 0, "1 for the broker's role, 0 for the others."},
    {"broker_clients", of_brokers, offsetof(Broker, clients),
     "Connections to the broker's transport connectors."},
    {"disk_free_bytes", of_brokers, offsetof(Broker, filesystem.free_bytes),
     "Free space under the store."},
    {"recovery_progress_ratio", recoveries, 0, "Progress of the store recovery, from 0 to 1."},
    {"list_known", lists, 0, "1 if the list could be read; else it has no samples."},
    {"queue_messages", of_queues, offsetof(Destination, depth), "The queue's depth."},
    {"queue_consumers", of_queues, offsetof(Destination, consumers), "The queue's consumers."},
    {"queue_enqueued_total", of_queues, offsetof(Destination, enqueued),
     "Messages enqueued since the broker started."},
    {"queue_dequeued_total", of_queues, offsetof(Destination, dequeued),
     "Messages dequeued since the broker started."},
    {"subscription_messages", of_subscriptions, offsetof(Subscription, pending),
     "Messages that wait for a durable subscription."},
    {"store_journal_files", of_stores, offsetof(Store, journal_files), "A store's journal files."},
    {"store_journal_bytes", of_stores, offsetof(Store, used_bytes),
     "Bytes written to a store's journal files."},
    {"store_index_bytes", of_stores, offsetof(Store, index_bytes), "The size of a store's index."},
    {"findings", findings, 0, "Findings of a check that are not muted, if there are any."},
    {"blind_checks", unavailable_checks, 0,
     "Checks that could not run for lack of a connection or a permission."},
};

void prometheus_print(FILE *out, const Fleet *fleet)
{
    for (const Metric *metric = METRICS; metric < METRICS + COUNT_OF(METRICS); metric++) {
        fprintf(out, "# HELP amqtop_%s %s\n# TYPE amqtop_%s %s\n", metric->name, metric->help,
                metric->name, str_ends(metric->name, "_total") ? "counter" : "gauge");
        for (size_t i = 0; i < fleet->pairs.count; i++)
            metric->print(&(Series){out, metric, fleet->pairs.items[i]});
    }
}

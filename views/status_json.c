#include "views/status_json.h"

#include <stdlib.h>

#include "probes/base/json_out.h"

enum { SCHEMA = 1 };

static const char *const STORE_KINDS[] = {
    [STORE_KAHADB] = "kahadb",
    [STORE_FILTERED] = "filtered",
    [STORE_CATCH_ALL] = "catch-all",
    [STORE_PER_DESTINATION] = "per-destination",
    [STORE_TRANSACTIONS] = "transactions",
    [STORE_SCHEDULER] = "scheduler",
};

typedef struct {
    JsonOut json;
    FILE *out;
    const Snapshot *snapshot;
} Report;

static void flush(Report *report)
{
    fputs(buf_text(&report->json.text), report->out);
    buf_clear(&report->json.text);
}

static bool begin_list(JsonOut *json, const char *key, bool is_known)
{
    (is_known ? json_begin_array : json_put_null)(json, key);
    return is_known;
}

static void begin_row(Report *report, size_t broker)
{
    flush(report);
    json_begin_object(&report->json, NULL);
    json_put_text(&report->json, "broker", report->snapshot->brokers[broker].name);
}

static void put_lock(JsonOut *json, const Snapshot *snapshot)
{
    json_begin_object(json, "lock");
    if (begin_list(json, "owners", snapshot->lock.known)) {
        for (size_t i = 0; i < PAIR_SIZE; i++)
            if (snapshot->brokers[i].owns_lock)
                json_put_text(json, NULL, snapshot->brokers[i].name);
        json_end_array(json);
    }
    json_put_time(json, "acquired_at", snapshot->lock.acquired_at);
    json_put_flag(json, "inferred", seen(snapshot->lock.inferred));
    json_end_object(json);
}

static void put_evidence(JsonOut *json, const Broker *broker)
{
    json_begin_array(json, "evidence");
    for (EvidenceSource source = 0; source < EVIDENCE_SOURCES; source++) {
        if (!broker->evidence[source].text)
            continue;
        char *line =
            xasprintf("%s: %s", evidence_source_name(source), broker->evidence[source].text);
        json_put_text(json, NULL, line);
        free(line);
    }
    json_end_array(json);
}

static void put_broker(JsonOut *json, const Broker *broker)
{
    json_begin_object(json, NULL);
    json_put_text(json, "name", broker->name);
    json_put_text(json, "role", role_name(broker->role));
    json_put_number(json, "pid", broker->pid);
    json_put_text(json, "why", broker->why);
    put_evidence(json, broker);
    json_put_null(json, "recovery");
    json_put_number(json, "clients", broker->clients);
    json_put_text(json, "base", broker->whereabouts.base);
    json_put_text(json, "store", broker->whereabouts.store);
    json_put_text(json, "log", broker->whereabouts.log);
    json_put_text(json, "start", broker->whereabouts.start);
    json_end_object(json);
}

static void put_destination(Report *report, const DestinationRow *row)
{
    JsonOut *json = &report->json;
    const Destination *destination = row->destination;
    begin_row(report, row->broker);
    json_put_text(json, "name", destination->name);
    if (destination->kind == DESTINATION_QUEUE) {
        json_put_number(json, "depth", destination->depth);
        json_put_number(json, "in_flight", destination->in_flight);
        json_put_flag(json, "paused", destination->paused);
        json_put_flag(json, "dlq", seen(row->dlq));
    }
    json_put_number(json, "consumers", destination->consumers);
    json_put_number(json, "producers", destination->producers);
    json_put_number(json, "enqueued", destination->enqueued);
    json_put_number(json, "dequeued", destination->dequeued);
    json_put_number(json, "expired", destination->expired);
    json_put_text(json, "store", row->store ? row->store->directory : NULL);
    json_end_object(json);
}

static void put_destinations(Report *report, const char *key, DestinationKind kind)
{
    const Catalog *catalog = report->snapshot->catalog;
    if (!begin_list(&report->json, key, catalog->destinations_state.known))
        return;
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->destination->kind == kind && !row->destination->advisory)
            put_destination(report, row);
    json_end_array(&report->json);
}

static void put_subscriptions(Report *report)
{
    JsonOut *json = &report->json;
    const Catalog *catalog = report->snapshot->catalog;
    if (!begin_list(json, "subscriptions", catalog->subscriptions_state.known))
        return;
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions) {
        begin_row(report, row->broker);
        json_put_text(json, "client_id", row->subscription->client_id);
        json_put_text(json, "name", row->subscription->name);
        json_put_text(json, "topic", row->subscription->topic);
        json_put_flag(json, "active", row->subscription->online);
        json_put_number(json, "pending", row->subscription->pending);
        json_put_null(json, "orphaned");
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_stores(Report *report)
{
    JsonOut *json = &report->json;
    const Catalog *catalog = report->snapshot->catalog;
    if (!begin_list(json, "stores", catalog->stores_state.known))
        return;
    FOR_EACH (const Store, store, catalog->stores) {
        begin_row(report, store->broker);
        json_put_text(json, "directory", store->directory);
        json_put_text(json, "filter", store->filter);
        json_put_text(json, "kind", STORE_KINDS[store->kind]);
        json_put_text(json, "label", store->label);
        json_put_number(json, "journal_files", store->journal_files);
        json_put_number(json, "used_bytes", store->used_bytes);
        json_put_number(json, "index_bytes", store->index_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_notes(JsonOut *json, const Catalog *catalog)
{
    json_begin_object(json, "notes");
    json_put_text(json, "queues", catalog->destinations_state.note);
    json_put_text(json, "subscriptions", catalog->subscriptions_state.note);
    json_put_text(json, "stores", catalog->stores_state.note);
    json_end_object(json);
}

static void put_pair(JsonOut *json, const Snapshot *snapshot)
{
    json_put_number(json, "schema", SCHEMA);
    json_put_text(json, "pair", snapshot->pair);
    json_put_text(json, "verdict", verdict_name(snapshot->verdict));
    json_put_text(json, "reason", snapshot->reason);
    json_put_flag(json, "contested", snapshot->contested);
    put_lock(json, snapshot);
    json_begin_array(json, "brokers");
    for (size_t i = 0; i < PAIR_SIZE; i++)
        put_broker(json, &snapshot->brokers[i]);
    json_end_array(json);
}

void status_print_json(FILE *out, const Snapshot *snapshot)
{
    Report report = {.json.lined_depth = 2, .out = out, .snapshot = snapshot};
    json_begin_object(&report.json, NULL);
    put_pair(&report.json, snapshot);
    put_destinations(&report, "queues", DESTINATION_QUEUE);
    put_destinations(&report, "topics", DESTINATION_TOPIC);
    put_subscriptions(&report);
    put_stores(&report);
    json_put_null(&report.json, "findings");
    put_notes(&report.json, snapshot->catalog);
    json_end_object(&report.json);
    flush(&report);
    fputc('\n', out);
    buf_free(&report.json.text);
}

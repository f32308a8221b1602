#include "views/output/status_json.h"

#include <math.h>
#include <stdlib.h>

#include "probes/base/format.h"
#include "probes/model/oldest_messages.h"
#include "views/output/print.h"

static const char *const STORE_KINDS[] = {
    [STORE_KAHADB] = "kahadb",
    [STORE_FILTERED] = "filtered",
    [STORE_CATCH_ALL] = "catch-all",
    [STORE_PER_DESTINATION] = "per-destination",
    [STORE_TRANSACTIONS] = "transactions",
    [STORE_SCHEDULER] = "scheduler",
};

static const char *const RECOVERY_STATES[] = {[RECOVERY_ADVANCING] = "advancing",
                                              [RECOVERY_STALLED] = "stalled",
                                              [RECOVERY_FAILED] = "failed"};

typedef struct {
    JsonOut json;
    FILE *out;
    const Snapshot *snapshot;
} StatusJson;

/* Prints what has been formatted so far, so that a long list is never in memory as a whole. */
static void flush(StatusJson *report)
{
    fputs(buf_text(&report->json.text), report->out);
    buf_clear(&report->json.text);
}

/* These two functions write null and return false if the value is missing. */
static bool begin_list(JsonOut *json, const char *key, bool is_known)
{
    (is_known ? json_begin_array : json_put_null)(json, key);
    return is_known;
}

static bool begin_object(JsonOut *json, const char *key, bool is_present)
{
    (is_present ? json_begin_object : json_put_null)(json, key);
    return is_present;
}

static void begin_row(StatusJson *report, size_t broker)
{
    flush(report);
    json_begin_object(&report->json, NULL);
    json_put_text(&report->json, "broker", report->snapshot->brokers[broker].name);
}

static void put_lock(JsonOut *json, const Snapshot *snapshot)
{
    json_begin_object(json, "lock");
    if (begin_list(json, "owners", snapshot->lock.known)) {
        for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
            if (snapshot->brokers[i].owns_lock)
                json_put_text(json, NULL, snapshot->brokers[i].name);
        json_end_array(json);
    }
    json_put_time(json, "acquired_at", snapshot->lock.acquired_at);
    json_put_flag(json, "inferred", tristate(snapshot->lock.inferred));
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

static Number rounded(double figure)
{
    return fabs(figure) < 0x1p62 ? llround(figure) : UNKNOWN;
}

static void put_recovery(JsonOut *json, const Recovery *recovery)
{
    if (!begin_object(json, "recovery", recovery))
        return;
    json_put_text(json, "state", RECOVERY_STATES[recovery->state]);
    json_put_decimal(json, "percent", recovery->percent);
    json_put_number(json, "eta_seconds", rounded(figure_of(recovery->eta) / SECOND));
    json_put_text(json, "phase", recovery->phase);
    json_put_text(json, "store", recovery->store);
    json_put_number(json, "store_number", recovery->store_number);
    json_put_number(json, "stores", recovery->stores);
    json_put_number(json, "bytes_per_second", rounded(trend_mean(recovery->rate)));
    json_put_texts(json, "evidence", recovery->evidence);
    json_end_object(json);
}

static void put_diagnosis(JsonOut *json, const Diagnosis *diagnosis)
{
    if (!begin_object(json, "diagnosis", diagnosis))
        return;
    json_put_text(json, "cause", diagnosis->cause);
    json_put_text(json, "summary", diagnosis->summary);
    json_put_text(json, "quote", diagnosis->quote);
    json_put_time(json, "at", diagnosis->at);
    json_put_number(json, "attempts", diagnosis->attempts);
    json_put_flag(json, "crash_loop", tristate(diagnosis->crash_loop));
    json_begin_array(json, "ways_out");
    FOR_EACH (const RecoveryOption, option, diagnosis->recovery_options) {
        json_begin_object(json, NULL);
        json_put_text(json, "title", option->title);
        json_put_text(json, "loss", option->loss);
        json_put_text(json, "how", option->instructions);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_procedure(JsonOut *json, const ProcedureMarker *marker)
{
    json_begin_object(json, NULL);
    json_put_text(json, "name", marker->name);
    json_put_flag(json, "running", tristate(marker->running));
    json_put_text(json, "by", marker->by);
    json_put_time(json, "started_at", marker->started_at);
    json_put_time(json, "updated_at", marker->updated_at);
    json_put_number(json, "step", marker->step);
    json_put_number(json, "steps", marker->steps);
    json_put_text(json, "title", marker->title);
    json_put_text(json, "problem", marker->problem);
    json_put_text(json, "command", marker->command);
    json_put_text(json, "rollback", marker->rollback);
    json_end_object(json);
}

static void put_hold(JsonOut *json, const HoldMarker *marker)
{
    json_begin_object(json, NULL);
    json_put_text(json, "broker", marker->broker);
    json_put_text(json, "by", marker->by);
    json_put_time(json, "since", marker->since);
    json_put_text(json, "reason", marker->reason);
    json_put_text(json, "means", marker->method);
    json_put_flag(json, "outlasts_reboot", marker->survives_reboot);
    json_end_object(json);
}

static void put_markers(JsonOut *json, const Markers *markers)
{
    if (begin_list(json, "procedures", markers->known)) {
        FOR_EACH (const ProcedureMarker, marker, markers->procedures)
            put_procedure(json, marker);
        json_end_array(json);
    }
    if (begin_list(json, "holds", markers->known)) {
        FOR_EACH (const HoldMarker, marker, markers->holds)
            put_hold(json, marker);
        json_end_array(json);
    }
    if (!begin_object(json, "containment", markers->contested))
        return;
    json_put_text(json, "by", markers->contested->by);
    json_put_time(json, "since", markers->contested->since);
    json_put_text(json, "survivor", markers->contested->survivor);
    json_put_text(json, "loser", markers->contested->loser);
    json_end_object(json);
}

static void put_unit(JsonOut *json, const SystemdUnit *unit)
{
    if (!begin_object(json, "unit", unit))
        return;
    json_put_text(json, "name", unit->name);
    json_put_text(json, "state", unit->state);
    json_put_text(json, "sub_state", unit->sub_state);
    json_put_text(json, "result", unit->result);
    json_put_text(json, "file_state", unit->file_state);
    json_put_number(json, "restarts", unit->restarts);
    json_put_flag(json, "held", tristate(unit->held));
    json_end_object(json);
}

static void put_broker(JsonOut *json, const Broker *broker, WallTime log_covered_since)
{
    json_begin_object(json, NULL);
    json_put_text(json, "name", broker->name);
    json_put_text(json, "role", role_name(broker->role));
    json_put_number(json, "pid", broker->pid);
    json_put_text(json, "why", broker->why);
    put_evidence(json, broker);
    put_recovery(json, broker->recovery);
    put_diagnosis(json, broker->diagnosis);
    json_put_number(json, "clients", broker->clients);
    json_put_text(json, "base", broker->paths.base);
    json_put_text(json, "store", broker->paths.store);
    json_put_text(json, "log", broker->paths.log);
    json_put_text(json, "start", broker->paths.start);
    put_unit(json, broker->unit);
    json_put_time(json, "log_reaches_back", log_covered_since);
    json_end_object(json);
}

static void put_destination(StatusJson *report, const DestinationRow *row)
{
    JsonOut *json = &report->json;
    const Destination *destination = row->destination;
    begin_row(report, row->broker);
    json_put_text(json, "name", destination->name);
    if (destination->kind == DESTINATION_QUEUE) {
        json_put_number(json, "depth", destination->depth);
        json_put_number(json, "in_flight", destination->in_flight);
        json_put_flag(json, "paused", destination->paused);
        json_put_flag(json, "dlq", tristate(row->dlq));
    }
    if (destination->kind == DESTINATION_QUEUE && report->snapshot->oldest) {
        const OldestMessage *oldest =
            oldest_message_of(report->snapshot->oldest, row->broker, destination->name);
        json_put_time(json, "oldest", oldest ? oldest->sent_at : UNKNOWN);
    }
    json_put_number(json, "consumers", destination->consumers);
    json_put_number(json, "producers", destination->producers);
    json_put_number(json, "enqueued", destination->enqueued);
    json_put_number(json, "dequeued", destination->dequeued);
    json_put_number(json, "expired", destination->expired);
    json_put_text(json, "store", row->store ? row->store->directory : NULL);
    json_end_object(json);
}

static void put_destinations(StatusJson *report, const char *key, DestinationKind kind)
{
    const Catalog *catalog = report->snapshot->catalog;
    if (!begin_list(&report->json, key, catalog->destinations_state.known))
        return;
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->destination->kind == kind && !row->destination->advisory)
            put_destination(report, row);
    json_end_array(&report->json);
}

static void put_subscriptions(StatusJson *report)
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
        const Idleness *idle = review_idleness(
            report->snapshot->review, row->subscription->client_id, row->subscription->name);
        json_put_flag(json, "orphaned", idle ? idle->orphaned : TRI_UNKNOWN);
        json_put_time(json, "offline_since", idle ? idle->offline_since : UNKNOWN);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_stores(StatusJson *report)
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

void json_put_finding(JsonOut *json, const char *key, const Finding *finding)
{
    json_begin_object(json, key);
    json_put_text(json, "id", finding->id);
    json_put_text(json, "severity", severity_name(finding->severity));
    json_put_text(json, "subject", finding->subject);
    json_put_text(json, "summary", finding->summary);
    json_put_texts(json, "evidence", finding->evidence);
    json_put_text(json, "cause", finding->cause);
    Arena *scratch = arena_new();
    json_put_text(json, "advice", finding_advice(scratch, finding));
    arena_free(scratch);
    json_put_text(json, "change", change_name(finding->change));
    if (begin_object(json, "muted", finding->muted_because)) {
        json_put_text(json, "reason", finding->muted_because);
        json_put_time(json, "until", finding->muted_until);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_findings(StatusJson *report, const char *key, Findings findings)
{
    JsonOut *json = &report->json;
    json_begin_array(json, key);
    FOR_EACH (const Finding, finding, findings) {
        flush(report);
        json_put_finding(json, NULL, finding);
    }
    json_end_array(json);
}

static void put_review(StatusJson *report, const Review *review)
{
    JsonOut *json = &report->json;
    put_findings(report, "findings", review->findings);
    put_findings(report, "gone", review->gone);
    put_findings(report, "unchecked", review->unchecked);
    json_put_time(json, "last_review", review->compared_with);
    json_begin_array(json, "checks");
    FOR_EACH (const CheckResult, check, review->checks) {
        json_begin_object(json, NULL);
        json_put_text(json, "id", check->id);
        json_put_text(json, "outcome", outcome_name(check->outcome));
        json_put_text(json, "reason", check->gap);
        json_put_flag(json, "blind", tristate(check->lacks_access));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_notes(JsonOut *json, const Snapshot *snapshot)
{
    const Catalog *catalog = snapshot->catalog;
    json_begin_object(json, "notes");
    json_put_text(json, "queues", catalog->destinations_state.note);
    json_put_text(json, "subscriptions", catalog->subscriptions_state.note);
    json_put_text(json, "stores", catalog->stores_state.note);
    json_put_text(json, "history", snapshot->history_problem);
    if (snapshot->oldest)
        json_put_text(json, "oldest",
                      snapshot->oldest->error.kind ? snapshot->oldest->error.text : NULL);
    json_end_object(json);
}

static void put_pair(JsonOut *json, const Snapshot *snapshot)
{
    json_put_text(json, "pair", snapshot->pair);
    json_put_text(json, "verdict", verdict_name(snapshot->verdict));
    json_put_text(json, "reason", snapshot->reason);
    json_put_flag(json, "contested", snapshot->contested);
    put_markers(json, &snapshot->markers);
    put_lock(json, snapshot);
    json_begin_array(json, "brokers");
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        put_broker(json, &snapshot->brokers[i],
                   snapshot->timeline ? snapshot->timeline->hosts[i].covered_since : UNKNOWN);
    json_end_array(json);
}

void status_print_json(FILE *out, const Snapshot *snapshot)
{
    StatusJson report = {json_document_begin(2), out, snapshot};
    put_pair(&report.json, snapshot);
    put_destinations(&report, "queues", DESTINATION_QUEUE);
    put_destinations(&report, "topics", DESTINATION_TOPIC);
    put_subscriptions(&report);
    put_stores(&report);
    if (snapshot->review)
        put_review(&report, snapshot->review);
    else
        json_put_null(&report.json, "findings");
    put_notes(&report.json, snapshot);
    json_document_print(out, &report.json);
}

void pairs_print_json(FILE *out, const Fleet *fleet)
{
    fputs("{\"schema\": 1, \"pairs\": [\n", out);
    for (size_t i = 0; i < fleet->pairs.count; i++) {
        fputs(i ? ",\n" : "", out);
        status_print_json(out, fleet->pairs.items[i]);
    }
    fputs("]}\n", out);
}

/* Checks for messages that do not move, and for broker figures that cannot be trusted. */
#include <math.h>
#include <string.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/clients.h"
#include "probes/checks/findings/usage_limit.h"
#include "probes/model/names.h"

enum { FULL = 100 }; /* percent */

static bool has_backlog(CheckRun *run, const Destination *destination)
{
    if (destination->kind == DESTINATION_QUEUE &&
        (!known(destination->depth) || !known(destination->consumers)) &&
        !run->result->lacks_access)
        check_unavailable(run, "the broker returned no counts for queue %s", destination->name);
    return destination->depth > 0;
}

static void add_queue_evidence(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    run->finding->measure = (double)queue->depth;
    add_evidence(run, "%s in and %s out since the broker started", count_text(run, queue->enqueued),
                 count_text(run, queue->dequeued));
    if (row->store && queue->stored_bytes > 0)
        add_evidence(run, "the messages take %s of their store (%s)",
                     bytes_text(run, queue->stored_bytes), row->store->label);
}

/* While a queue is paused, no advice about its consumers can help. */
static void blame_pause(CheckRun *run)
{
    run->finding->cause = PAUSED_CAUSE;
    finding_advise(run, RESUME_COMMAND);
}

static void check_dlq_depth(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    if (!row->dlq || !has_backlog(run, queue))
        return;
    finding_raise(run, SEVERITY_WARNING, queue->name, "Dead letter queue %s holds %s", queue->name,
                  messages_text(run, queue->depth));
    add_queue_evidence(run, row);
}

static void check_dlq_trend(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    if (!row->dlq || !has_backlog(run, queue))
        return;
    TrendWindow window = require_trend_window(run, row->broker, WINDOW_SHORTEST);
    const Destination *old = destination_at_window_start(run, row, window);
    if (!old || old->depth < 0 || queue->depth <= old->depth)
        return;
    finding_raise(run, SEVERITY_WARNING, queue->name,
                  "Dead letter queue %s grew by %s in the last %s", queue->name,
                  messages_text(run, queue->depth - old->depth), duration_text(run, window.length));
    add_evidence(run, "from %s to %s", count_text(run, old->depth), count_text(run, queue->depth));
    add_queue_evidence(run, row);
}

static void check_no_consumers(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    if (row->dlq || !has_backlog(run, queue) || queue->consumers != 0)
        return;
    Severity severity =
        queue->depth > run->thresholds->backlog_over ? SEVERITY_WARNING : SEVERITY_INFO;
    finding_raise(run, severity, queue->name, "Queue %s holds %s and has no consumer", queue->name,
                  messages_text(run, queue->depth));
    add_queue_evidence(run, row);
    if (queue->paused == YES)
        finding_advise(run, "Start the consumer. The queue is also paused. " RESUME_COMMAND);
}

static void check_consumer_lag(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    if (row->dlq || !has_backlog(run, queue) || queue->consumers <= 0 ||
        queue->depth <= run->thresholds->backlog_over)
        return;
    TrendWindow window = require_trend_window(run, row->broker, WINDOW_SHORTEST);
    const Destination *old = destination_at_window_start(run, row, window);
    if (!old)
        return;
    Number dequeued = queue->dequeued - old->dequeued;
    /* Consumers that were idle for most of the window are faster than its average. */
    double rate = fmax((double)dequeued / (double)window.length, trend_mean(queue->out) / SECOND);
    double drain_time = rate > 0 ? (double)queue->depth / rate : INFINITY;
    if (drain_time <= (double)run->thresholds->lag_over)
        return;
    const char *outlook = queue->paused == YES ? "is paused"
                          : drain_time > 1000.0 * DAY
                              ? "its consumers take almost none"
                              : arena_printf(run->arena, "its consumers need %s to drain it",
                                             duration_text(run, (Millis)drain_time));
    finding_raise(run, old->depth > 0 ? SEVERITY_WARNING : SEVERITY_INFO, queue->name,
                  "Queue %s holds %s, and %s", queue->name, messages_text(run, queue->depth),
                  outlook);
    run->finding->measure = (double)queue->depth;
    add_evidence(run, "in the last %s: %s in, %s out, from a depth of %s",
                 duration_text(run, window.length),
                 count_text(run, queue->enqueued - old->enqueued), count_text(run, dequeued),
                 count_text(run, old->depth));
    add_evidence(run, "consumers: %s, with %s in flight", count_text(run, queue->consumers),
                 messages_text(run, queue->in_flight));
    cite_clients(run, "read by",
                 clients_reading(run->arena, clients_of(run, row->broker),
                                 (DestinationName){queue->kind, queue->name}));
    if (queue->paused == YES) {
        blame_pause(run);
    } else if (!dequeued && queue->in_flight > 0) {
        run->finding->cause = "The queue's consumers have received messages, but acknowledge none.";
        set_advice(
            run,
            "Take a thread dump of a consumer, check its acknowledgement mode and its commits, and "
            "restart it. More consumers would not free the messages in flight.");
    } else if (!dequeued && queue->in_flight == 0) {
        run->finding->cause =
            "The broker dispatches nothing to the consumers: their selectors match none of the "
            "messages at the head, or they have a prefetch of 0 and do not call receive().";
        set_advice(
            run, "Compare the consumers' selectors with the oldest messages. Start a consumer for "
                 "those, or raise maxPageSize so that later ones are reached.");
    }
}

/* Returns false if no send has been blocked within the trend window. */
static bool raise_past_blocks(CheckRun *run, const DestinationRow *row)
{
    const Destination *destination = row->destination;
    TrendWindow window = trend_window_find(run, row->broker, WINDOW_SHORTEST);
    const Destination *old = destination_at_window_start(run, row, window);
    const char *subject = destination_subject(run, destination);
    const char *title = destination_title(run, destination);
    if (!old || !known(old->blocked_sends))
        finding_raise(run, SEVERITY_INFO, subject,
                      "Producers to %s have been blocked since the broker started", title);
    else if (destination->blocked_sends > old->blocked_sends)
        finding_raise(run, SEVERITY_WARNING, subject, "Producers to %s were blocked in the last %s",
                      title, duration_text(run, window.length));
    else
        return false;
    return true;
}

/* Appends the events of one kind that the broker has logged since its last start. */
static void add_logged(CheckRun *run, size_t broker, EventKind kind, Events *found)
{
    size_t first = found->count;
    FOR_EACH (const Event, event, snapshot_events(run->snapshot)) {
        if (event->broker == broker && event->kind == EVENT_BOOT)
            found->count = first;
        else if (event->broker == broker && event->kind == kind)
            *ARRAY_PUSH(run->arena, *found) = *event;
    }
}

/* Returns those events for every active broker. Reports a gap if a log begins later. */
static Events logged_since_active(CheckRun *run, EventKind kind)
{
    const Snapshot *snapshot = run->snapshot;
    const Timeline *timeline = snapshot->timeline;
    Events found = {0};
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        if (!snapshot->catalog->inventories[i])
            continue;
        if (!timeline || !known(timeline->hosts[i].covered_since)) {
            const char *note = timeline ? timeline->hosts[i].note : NULL;
            check_unavailable(run, "%s: %s", snapshot->brokers[i].name,
                              note ? note : "its log has not been read");
            continue;
        }
        WallTime covered_since = timeline->hosts[i].covered_since,
                 since = active_time_of(run, i).since;
        if (known(since) && covered_since > since + MINUTE)
            check_skip(run, "the log of %s reaches back only to %s, not to its start",
                       snapshot->brokers[i].name, date_text(run, covered_since));
        add_logged(run, i, kind, &found);
    }
    return found;
}

/* The broker counts only the sends that block their connection's thread, and only after the wait is
 * over. A producer's MBean shows only such a send too. So for a producer with a window, only the
 * log can prove that it is waiting. */
static void raise_full(CheckRun *run, const DestinationRow *row)
{
    const Destination *destination = row->destination;
    const char *address = destination_address(run->arena, destination->kind, destination->name);
    const Event *proof = NULL;
    Events lines = {0};
    add_logged(run, row->broker, EVENT_STORE_FULL, &lines);
    FOR_EACH (const Event, line, lines) {
        const char *named = strstr(line->text, address);
        const char *rest = named ? named + strlen(address) : NULL;
        if (rest && (strchr(" ,", *rest) || str_starts(rest, ". ")))
            proof = line;
    }
    ClientList blocked = blocked_producers(run, row->broker, destination);
    bool in_use =
        proof || blocked.count || destination->blocked_sends > 0 || destination->producers > 0;
    finding_raise(run, in_use ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                  destination_subject(run, destination),
                  "The memory limit of %s is reached, so any send to it has to wait",
                  destination_title(run, destination));
    DestinationName name = {destination->kind, destination->name};
    const Clients *clients = clients_of(run, row->broker);
    cite_clients(run, blocked.count ? "blocked now" : "sent to by",
                 blocked.count ? blocked : clients_sending_to(run->arena, clients, name));
    cite_clients(run, "read by", clients_reading(run->arena, clients, name));
    if (proof)
        add_evidence(run, "%s: %.300s", date_text(run, proof->at), proof->text);
    else if (!in_use)
        add_evidence(run, "no producer is known to have waited");
}

static void check_destination_blocked(CheckRun *run, const DestinationRow *row)
{
    const Destination *destination = row->destination;
    if (destination->memory_percent >= FULL && destination->flow_control != NO)
        raise_full(run, row);
    else if (destination->blocked_sends <= 0 || !raise_past_blocks(run, row))
        return;
    run->finding->measure =
        destination->blocked_sends > 0 ? (double)destination->blocked_sends : NAN;
    add_evidence(run, "its memory is %s%% used, and it has %s consumers",
                 count_text(run, destination->memory_percent),
                 count_text(run, destination->consumers));
    if (destination->blocked_sends > 0)
        add_evidence(run, "blocked sends since the start: %s",
                     count_text(run, destination->blocked_sends));
    if (destination->paused == YES)
        blame_pause(run);
}

static bool raise_if_limit_reached(CheckRun *run, size_t broker, const char *element,
                                   Number percent, Number limit)
{
    if (percent < FULL)
        return false;
    finding_raise(run, SEVERITY_CRITICAL, arena_printf(run->arena, "%s limit", element),
                  "The broker's %s limit is reached, so its producers have to wait", element);
    add_evidence(run, "%s%% of %s is used", count_text(run, percent), bytes_text(run, limit));
    cite_clients(run, "blocked now", blocked_producers(run, broker, NULL));
    return true;
}

static void check_usage_limits(CheckRun *run, size_t broker, const BrokerStats *stats)
{
    if (raise_if_limit_reached(run, broker, "storeUsage", stats->store_percent, stats->store_limit))
        store_limit_explain(run, broker);
    if (raise_if_limit_reached(run, broker, "memoryUsage", stats->memory_percent,
                               stats->memory_limit)) {
        usage_limit_cite(run, broker, "memoryUsage", stats->memory_limit);
        set_advice(run, "Start consumers for the queues that use the most memory, which the "
                        "Queues view shows. If that backlog is normal, raise -Xmx with "
                        "memoryUsage, and give each queue a memoryLimit.");
    }
    if (raise_if_limit_reached(run, broker, "tempUsage", stats->temp_percent, stats->temp_limit)) {
        usage_limit_cite(run, broker, "tempUsage", stats->temp_limit);
        set_advice(run, "Non-persistent messages fill the temp store: find the queue or the "
                        "slow subscriber that has them. The limit can be no more than the "
                        "free space under the broker's dataDirectory when it started.");
    }
}

static void check_blocks(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    const BrokerStats *stats = broker != NO_BROKER ? run->snapshot->brokers[broker].stats : NULL;
    if (stats)
        check_usage_limits(run, broker, stats);
    for_each_destination(run, check_destination_blocked);
}

static void check_queue_depth(CheckRun *run, const DestinationRow *row)
{
    const Destination *queue = row->destination;
    bool negative = known(queue->depth) && queue->depth < 0;
    if (queue->kind != DESTINATION_QUEUE || !(negative || queue->duplicates > 0))
        return;
    finding_raise(run, SEVERITY_WARNING, queue->name, "The depth of queue %s is unreliable: %s",
                  queue->name, negative ? "it is below zero" : "the store gave it duplicates");
    run->finding->measure = negative ? -(double)queue->depth : (double)queue->duplicates;
    add_evidence(run, "depth %s; duplicates from the store since the start: %s",
                 count_text(run, queue->depth), count_text(run, queue->duplicates));
}

static bool had_a_second_writer(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    /* The launch time counts, because an overlap begins while the store is still being opened. */
    if (stats && stats->uptime_ms >= 0)
        FOR_EACH (const Event, event, snapshot_events(snapshot))
            if (event->kind == EVENT_BOTH_ACTIVE && known(event->took) &&
                event->at + event->took >= snapshot->wall_at - stats->uptime_ms)
                return true;
    return snapshot->contested == YES;
}

static void check_all_depths(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    Events duplicates = logged_since_active(run, EVENT_STORE_DUPLICATES);
    bool overwritten = had_a_second_writer(run, broker);
    bool uncounted = stats && !known(stats->enqueued);
    const char *why = overwritten        ? "two brokers have written to the store"
                      : uncounted        ? "the broker keeps no statistics"
                      : duplicates.count ? "the broker has logged duplicates"
                                         : NULL;
    if (!why)
        return;
    finding_raise(run, SEVERITY_WARNING, NULL, "Queue depths are unreliable: %s", why);
    if (overwritten) {
        run->finding->cause = "Each broker counted only what it did itself.";
        set_advice(
            run,
            "Do not restart the broker for this, since its memory may have messages that the store "
            "has lost. Follow the finding about the split-brain.");
    } else if (uncounted) {
        run->finding->cause = "enableStatistics is off.";
        set_advice(run, "Set enableStatistics=\"true\" on <broker> on each host. The "
                        "setting takes effect at the next start.");
    } else if (run->pair->single) {
        finding_advise(
            run,
            "`amqtop journal` counts the messages in the store. A restart makes the broker count "
            "the depths again from the index. If they are still wrong, the index needs a rebuild.");
    }
    add_evidence(run, "a depth is a counter that is set from the index at the start");
    if (duplicates.count)
        add_evidence(run, "%s: %s", date_text(run, duplicates.items[duplicates.count - 1].at),
                     duplicates.items[duplicates.count - 1].text);
}

static void check_depths(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    if (broker != NO_BROKER)
        check_all_depths(run, broker);
    for_each_destination(run, check_queue_depth);
}

static void check_transactions(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    if (broker == NO_BROKER)
        return;
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    if (!inventory->has_transactions)
        check_unavailable(
            run,
            "Jolokia did not return the transactions; check jolokia-access.xml (docs/access.md)");
    FOR_EACH (const XaTransaction, transaction, inventory->transactions) {
        TrendWindow window = transaction->recovered
                                 ? (TrendWindow){0}
                                 : require_trend_window(run, broker, WINDOW_SHORTEST);
        const Inventory *old = window.then ? window.then->inventories[broker] : NULL;
        bool lingers = old && FIND(transaction, old->transactions, name_compare);
        if (!transaction->recovered && !lingers)
            continue;
        finding_raise(
            run, SEVERITY_WARNING, transaction->xid, "An XA transaction has awaited its outcome %s",
            lingers ? arena_printf(run->arena, "for at least %s", duration_text(run, window.length))
                    : "since before the broker started");
        add_evidence(run, "%s", transaction->xid);
        add_evidence(run, "its messages are withheld, and its journal files are pinned");
    }
}

/* Returns the subject for a log line that ends in "destinationType=Queue,destinationName=a_b".
 * Returns NULL for any other MBean, such as a consumer's. */
static const char *collision_subject(CheckRun *run, const char *line)
{
    static const char KEY[] = ",destinationName=";
    const char *name = strstr(line, KEY);
    if (!name || strchr(name + 1, ',') || strstr(name, "=ActiveMQ.Advisory."))
        return NULL;
    bool topic = strstr(line, "destinationType=Topic,") != NULL;
    return arena_printf(run->arena, "%s%s", topic ? "topic://" : "", name + strlen(KEY));
}

typedef struct {
    const char *subject, *evidence;
} CollisionEvidence;

static int by_subject(const void *a, const void *b)
{
    const CollisionEvidence *one = a, *other = b;
    int order = strcmp(one->subject, other->subject);
    return order ? order : strcmp(one->evidence, other->evidence);
}

static void check_collisions(CheckRun *run, const Inventory *inventory)
{
    Arena *arena = run->arena;
    ARRAY(CollisionEvidence) items = {0};
    FOR_EACH (const NameCollision, destination, inventory->collisions)
        *ARRAY_PUSH(arena, items) = (CollisionEvidence){
            destination->shared_name,
            arena_printf(arena, "the hidden one is queue %s", destination->hidden)};
    Events events = logged_since_active(run, EVENT_MBEAN_COLLISION);
    FOR_EACH (const Event, event, events) {
        const char *subject = collision_subject(run, event->text);
        if (subject)
            *ARRAY_PUSH(arena, items) =
                (CollisionEvidence){subject, arena_printf(arena, "the log says: %s", event->text)};
    }
    SORT(items, by_subject);
    FOR_EACH (const CollisionEvidence, item, items) {
        if (item > items.items && by_subject(item - 1, item) == 0)
            continue;
        if (item == items.items || !str_equal(item[-1].subject, item->subject))
            finding_raise(run, SEVERITY_WARNING, item->subject,
                          "Two destinations share the MBean name %s, so one is hidden",
                          item->subject);
        add_evidence(run, "%s", item->evidence);
    }
}

static void check_hidden(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    if (broker == NO_BROKER)
        return;
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    check_collisions(run, inventory);
    Number hidden = inventory->hidden_queues;
    if (hidden <= 0)
        return;
    finding_raise(run, SEVERITY_WARNING, NULL,
                  "The broker has queues with no MBean, which amqtop cannot list");
    run->finding->measure = (double)hidden;
    run->finding->cause =
        "suppressMBean hides them, or a queue with the same MBean name was deleted.";
    finding_advise(
        run, run->pair->single
                 ? "See suppressMBean in activemq.xml. If it is not set, a restart makes the "
                   "broker register every MBean again."
                 : "See suppressMBean in activemq.xml. If it is not set, `amqtop failover` makes "
                   "the new active broker register every MBean again.");
    add_evidence(run, "the broker counts %s more than JMX lists", count_text(run, hidden));
}

/* Why an active broker's queues cannot be listed, or NULL. */
static const char *jolokia_problem(CheckRun *run, size_t index)
{
    const Snapshot *snapshot = run->snapshot;
    const Broker *broker = &snapshot->brokers[index];
    const Evidence *evidence = &broker->evidence[EVIDENCE_JOLOKIA];
    const Observations *observed = &run->observed[index];
    if (broker->stats) {
        const ListState *list = &snapshot->catalog->destinations_state;
        const Error *error = &observed->inventory_attempt.error;
        return error->kind && !(list->known && snapshot->at < list->stale_at) ? error->text : NULL;
    }
    /* The web console, which has Jolokia, starts after the broker does. */
    WallTime started = last_start_of(snapshot, index);
    bool may_be_starting = known(started) && snapshot->wall_at - started < MINUTE &&
                           observed->stats && observed->stats->reading.error.kind != ERROR_LOGIN;
    return evidence->tone == TONE_WARNING && !may_be_starting ? evidence->text : NULL;
}

/* SSH alone can prove a pair healthy. Without this finding, a watcher that can no longer see the
 * queues would be as silent as one that sees nothing wrong with them. */
static void check_jolokia(CheckRun *run)
{
    for (size_t i = 0; i < BROKER_COUNT(run->snapshot); i++) {
        const Broker *broker = &run->snapshot->brokers[i];
        const char *problem = broker->role == ROLE_ACTIVE ? jolokia_problem(run, i) : NULL;
        if (problem)
            finding_raise(run, SEVERITY_WARNING, broker->name,
                          "The queues and clients of %s are not being checked: %s", broker->name,
                          problem);
    }
    if (!run->finding)
        require_active_broker(run);
}

static void check_gc(CheckRun *run)
{
    size_t broker = require_active_broker(run);
    if (broker == NO_BROKER)
        return;
    Number now = run->snapshot->catalog->inventories[broker]->gc_ms;
    if (!known(now)) {
        check_unavailable(run, "Jolokia did not return java.lang:type=GarbageCollector; allow it "
                               "in jolokia-access.xml");
        return;
    }
    TrendWindow window = require_trend_window(run, broker, WINDOW_SHORTEST);
    Number then = window.then ? window.then->inventories[broker]->gc_ms : UNKNOWN;
    if (then < 0 || then > now) {
        if (window.then)
            check_skip(run, "history has no earlier figure for garbage collection");
        return;
    }
    Millis paused = now - then;
    const Broker *active = &run->snapshot->brokers[broker];
    double percent = FULL * (double)paused / (double)window.length;
    if (percent <= (double)run->thresholds->gc_over)
        return;
    finding_raise(run, SEVERITY_WARNING, active->name,
                  "%s spent %.0f%% of the last %s collecting garbage", active->name, percent,
                  duration_text(run, window.length));
    run->finding->measure = percent;
    add_evidence(run, "paused for %s in all", duration_text(run, paused));
    if (active->stats)
        add_evidence(run, "heap: %s of %s used", bytes_text(run, active->stats->heap_used),
                     bytes_text(run, active->stats->heap_max));
}

static void raise_rotation(CheckRun *run, const RotationMarker *marker)
{
    if (!marker->queue || !marker->command) {
        finding_raise(run, SEVERITY_WARNING, marker->file,
                      "A queue's rotation is unfinished, and its marker file cannot be read");
        add_evidence(run, ".amqtop/%s is damaged, or was written by a newer amqtop", marker->file);
        set_advice(
            run,
            "Review the pair with the amqtop that wrote the marker file. If the file is damaged, "
            "check the order of the queue that was last rotated, and delete the file.");
        return;
    }
    finding_raise(run, SEVERITY_WARNING, marker->queue,
                  "Queue %s may be out of order: its rotation is unfinished", marker->queue);
    add_evidence(run, "%s began it at %s, according to .amqtop/%s",
                 marker->by ? marker->by : "somebody", date_text(run, marker->cutoff),
                 marker->file);
    if (marker->flow_control || known(marker->page_size))
        add_evidence(run, "its %s may not have been set back",
                     !known(marker->page_size) ? "ProducerFlowControl"
                     : marker->flow_control    ? "ProducerFlowControl and MaxPageSize"
                                               : "MaxPageSize");
    finding_advise(run,
                   arena_printf(run->arena,
                                "Keep its consumers stopped. If that run has ended, `amqtop %s "
                                "NAME --finish-rotation` puts the queue back in order.",
                                str_starts(marker->command, "retry ") ? "retry" : "purge"));
}

/* A rotation keeps its marker file in the store directory, so it needs one. */
static bool has_no_store_directory(CheckRun *run)
{
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        const ProcessTable *table = run->observed[i].table;
        const BrokerXml *xml = table && table->installation ? &table->installation->xml : NULL;
        if (xml && (xml->adapter == ADAPTER_JDBC || xml->adapter == ADAPTER_MEMORY))
            return true;
    }
    return false;
}

static void check_rotations(CheckRun *run)
{
    const Markers *markers = &run->snapshot->markers;
    if (!markers->known && !has_no_store_directory(run))
        check_unavailable(run,
                          ".amqtop/ in the store directory could not be read; see amqtop doctor");
    FOR_EACH (const RotationMarker, marker, markers->rotations)
        raise_rotation(run, marker);
}

static const Check CHECKS[] = {
    {"dlq-not-empty", .each_destination = check_dlq_depth,
     .cause = "Consumers gave up on these messages, or they expired. Each message pins its journal "
              "file.",
     .advice = "Browse the queue in the DLQs view for origins and causes. " DEAD_LETTER_COMMANDS},
    {"dlq-growing", .each_destination = check_dlq_trend,
     .cause = "A consumer is failing now, or messages expire before they are read.",
     .advice = "Browse the queue in the DLQs view for origins and causes, and fix that consumer. "
               "See docs/runbooks/dead-letters.md."},
    {"no-consumers", .each_destination = check_no_consumers,
     .cause = "The queue's consumer is down, reads another queue, or was retired while its "
              "producers were not.",
     .advice = "Start the consumer. If none is meant to exist, stop the producers. `amqtop purge "
               "NAME` saves and removes messages that nobody needs."},
    {"consumer-lag", .each_destination = check_consumer_lag,
     .cause = "The queue's consumers work, but are too few or too slow.",
     .advice = "Add consumers, or slow the producers."},
    {"producers-blocked", .run = check_blocks,
     .cause = "A usage limit was reached, so flow control makes each send wait for free space.",
     .advice = "Start or speed up its consumers. If the backlog is normal, raise the destination's "
               "memoryLimit."},
    {"depth-unreliable", .run = check_depths,
     .cause = "The broker's counter no longer matches the contents of the store.",
     .advice = "`amqtop journal` counts the messages in the store. `amqtop failover` makes the new "
               "active broker count the depths again from the index. If they are still wrong, the "
               "index needs a rebuild."},
    {"prepared-transaction", .run = check_transactions,
     .cause = "The transaction manager stopped before it sent the outcome, and has not recovered "
              "the transaction.",
     .advice =
         "Let the transaction manager run its recovery. `amqtop transactions` shows what the "
         "transaction holds. If the manager never recovers it, learn what the other resources "
         "did, and do the same with `amqtop resolve NAME --commit` or "
         "`amqtop resolve NAME --rollback`."},
    {"hidden-destination", .run = check_hidden,
     .cause = "JMX writes : , ' and \" in a name as _, so a:b and a_b get one MBean. That MBean "
              "shows and acts on the first destination. The messages of the second are missing "
              "from all figures.",
     .advice = "Rename one of them in its clients, drain and delete the old one, then fail over."},
    {"jolokia-unreadable", .run = check_jolokia,
     .cause = "The password, the address or the access policy of Jolokia has changed, or the web "
              "console has stopped.",
     .advice = "Run `amqtop doctor`, and follow its fix for Jolokia. Then reload `amqtop watch`, "
               "which otherwise retries a refused password only after half an hour."},
    {"rotation-unfinished", .run = check_rotations,
     .cause = "A purge or retry with --rotate is moving the queue's messages from its head to its "
              "tail, or was interrupted while it did so. Until that is finished, the oldest "
              "messages come last."},
    {"gc-pressure", .run = check_gc,
     .cause = "The heap is too small for the messages, destinations and connections in it.",
     .advice = "Raise -Xmx, or lower memoryUsage and the prefetch sizes. A long pause also delays "
               "the lock's keep-alive."},
};

const CheckGroup QUEUE_CHECKS = CHECK_GROUP(CHECKS);

/* Messages that do not move, and figures of the broker's that cannot be trusted. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/check_util.h"
#include "probes/checks/findings/usage_limit.h"

enum { FULL = 100 }; /* percent */

static bool has_backlog(CheckRun *run, const Destination *it)
{
    if (it->kind == DESTINATION_QUEUE && (!known(it->depth) || !known(it->consumers)) &&
        !run->result->lacks_access)
        check_unavailable(run, "the broker gave no counts for queue %s", it->name);
    return it->depth > 0;
}

static void describe(CheckRun *run, Finding *finding, const DestinationRow *row)
{
    const Destination *it = row->destination;
    finding->measure = (double)it->depth;
    finding_add_evidence(run, finding, "%s in and %s out since the broker started",
                         audit_count(run, it->enqueued), audit_count(run, it->dequeued));
    if (row->store && it->stored_bytes > 0)
        finding_add_evidence(run, finding, "they take %s of their store (%s)",
                             audit_bytes(run, it->stored_bytes), row->store->label);
}

static void judge_dead_letters(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    if (!row->dlq || !has_backlog(run, it))
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, it->name, "Dead letter queue %s holds %s", it->name,
                      survey_messages(run, it->depth));
    describe(run, finding, row);
}

static void check_dead_letters(CheckRun *run)
{
    survey_destinations(run, judge_dead_letters);
}

static void judge_dlq_growth(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    if (!row->dlq || !has_backlog(run, it))
        return;
    TrendWindow span = survey_need_span(run, row->broker, SPAN_SHORTEST);
    const Destination *old = survey_earlier(run, row, span);
    if (!old || old->depth < 0 || it->depth <= old->depth)
        return;
    Finding *finding = finding_raise(
        run, SEVERITY_WARNING, it->name, "Dead letter queue %s grew by %s in the last %s", it->name,
        survey_messages(run, it->depth - old->depth), audit_duration(run, span.length));
    finding_add_evidence(run, finding, "from %s to %s", audit_count(run, old->depth),
                         audit_count(run, it->depth));
    describe(run, finding, row);
}

static void check_dlq_growth(CheckRun *run)
{
    survey_destinations(run, judge_dlq_growth);
}

static void judge_unread(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    if (row->dlq || !has_backlog(run, it) || it->consumers != 0)
        return;
    Severity severity =
        it->depth > run->thresholds->backlog_over ? SEVERITY_WARNING : SEVERITY_INFO;
    Finding *finding =
        finding_raise(run, severity, it->name, "Queue %s holds %s and has no consumer", it->name,
                      survey_messages(run, it->depth));
    describe(run, finding, row);
}

static void check_unread(CheckRun *run)
{
    survey_destinations(run, judge_unread);
}

static void judge_lag(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    if (row->dlq || !has_backlog(run, it) || it->consumers <= 0 ||
        it->depth <= run->thresholds->backlog_over)
        return;
    TrendWindow span = survey_need_span(run, row->broker, SPAN_SHORTEST);
    const Destination *old = survey_earlier(run, row, span);
    if (!old)
        return;
    Number taken = it->dequeued - old->dequeued;
    /* Consumers that had nothing to do for most of the window are faster than it shows. */
    double pace = fmax((double)taken / (double)span.length, trend_mean(it->out) / SECOND);
    double needs = pace > 0 ? (double)it->depth / pace : INFINITY;
    if (needs <= (double)run->thresholds->lag_over)
        return;
    const char *outlook = needs > 1000.0 * DAY
                              ? "its consumers take next to none"
                              : arena_printf(run->arena, "its consumers need %s for them",
                                             audit_duration(run, (Millis)needs));
    Finding *finding = finding_raise(run, old->depth > 0 ? SEVERITY_WARNING : SEVERITY_INFO,
                                     it->name, "Queue %s holds %s, and %s", it->name,
                                     survey_messages(run, it->depth), outlook);
    finding->measure = (double)it->depth;
    finding_add_evidence(run, finding, "in the last %s: %s in, %s out, from a depth of %s",
                         audit_duration(run, span.length),
                         audit_count(run, it->enqueued - old->enqueued), audit_count(run, taken),
                         audit_count(run, old->depth));
    finding_add_evidence(run, finding, "consumers: %s, with %s in flight",
                         audit_count(run, it->consumers), survey_messages(run, it->in_flight));
    if (it->paused == YES) {
        finding->cause = "The queue is paused.";
        finding->advice = "Resume it, once you know why it was paused.";
    } else if (!taken && it->in_flight > 0) {
        finding->cause = "Its consumers hold messages, and acknowledge none.";
        finding->advice =
            "Take a thread dump of a consumer, check its acknowledgement mode and its "
            "commits, and restart it. More consumers would not free what these hold.";
    } else if (!taken && it->in_flight == 0) {
        finding->cause = "The broker gives its consumers nothing: their selectors match none of "
                         "the messages at the head, or they have a prefetch of 0 and do not ask.";
        finding->advice =
            "Compare the consumers' selectors with the oldest messages. Start a "
            "consumer for those, or raise maxPageSize so that later ones are reached.";
    }
}

static void check_lag(CheckRun *run)
{
    survey_destinations(run, judge_lag);
}

static Finding *raise_past_blocks(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    TrendWindow span = survey_span(run, row->broker, SPAN_SHORTEST);
    const Destination *old = survey_earlier(run, row, span);
    if (!old || !known(old->blocked_sends))
        return finding_raise(run, SEVERITY_INFO, survey_subject(run, it),
                             "Producers to %s have been blocked since the broker started",
                             survey_title(run, it));
    if (it->blocked_sends <= old->blocked_sends)
        return NULL;
    return finding_raise(run, SEVERITY_WARNING, survey_subject(run, it),
                         "Producers to %s were blocked in the last %s", survey_title(run, it),
                         audit_duration(run, span.length));
}

/* Adds what a broker's log has said since it started. */
static void add_logged(CheckRun *run, size_t broker, EventKind kind, Events *found)
{
    const Timeline *timeline = run->input->snapshot->timeline;
    size_t first = found->count;
    for (size_t i = 0; timeline && i < timeline->events.count; i++) {
        const Event *event = &timeline->events.items[i];
        if (event->broker == broker && event->kind == EVENT_BOOT)
            found->count = first;
        else if (event->broker == broker && event->kind == kind)
            *ARRAY_PUSH(run->arena, *found) = *event;
    }
}

/* The same for each serving broker; it reports a log that does not tell. */
static Events logged(CheckRun *run, EventKind kind)
{
    const Snapshot *snapshot = run->input->snapshot;
    const Timeline *timeline = snapshot->timeline;
    Events found = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        if (!snapshot->catalog->inventories[i])
            continue;
        if (!timeline || !known(timeline->hosts[i].covered_since)) {
            const char *note = timeline ? timeline->hosts[i].note : NULL;
            check_unavailable(run, "%s: %s", snapshot->brokers[i].name,
                              note ? note : "its log has not been read");
            continue;
        }
        WallTime reach = timeline->hosts[i].covered_since, since = survey_service(run, i).since;
        if (known(since) && reach > since + MINUTE)
            check_skip(run, "the log of %s reaches back only to %s, not to its start",
                       snapshot->brokers[i].name, audit_date(run, reach));
        add_logged(run, i, kind, &found);
    }
    return found;
}

/* The broker counts only the sends that wait on their connection's thread, and only once the wait
 * is over. It lists no anonymous or STOMP producer. So its log is the one proof of a wait. */
static Finding *raise_full(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    const char *address = arena_printf(run->arena, "%s://%s",
                                       it->kind == DESTINATION_TOPIC ? "topic" : "queue", it->name);
    const Event *proof = NULL;
    Events lines = {0};
    add_logged(run, row->broker, EVENT_STORE_FULL, &lines);
    FOR_EACH (const Event, line, lines) {
        const char *named = strstr(line->text, address);
        const char *rest = named ? named + strlen(address) : NULL;
        if (rest && (strchr(" ,", *rest) || str_starts(rest, ". ")))
            proof = line;
    }
    bool in_use = proof || it->blocked_sends > 0 || it->producers > 0;
    Finding *finding = finding_raise(
        run, in_use ? SEVERITY_CRITICAL : SEVERITY_WARNING, survey_subject(run, it),
        "The memory limit of %s is reached, so any send to it has to wait", survey_title(run, it));
    if (proof)
        finding_add_evidence(run, finding, "%s: %.300s", audit_date(run, proof->at), proof->text);
    else if (!in_use)
        finding_add_evidence(run, finding, "no producer is seen, and none is known to have waited");
    return finding;
}

static void judge_blocks(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    Finding *finding = NULL;
    if (it->memory_percent >= FULL && it->flow_control != NO)
        finding = raise_full(run, row);
    else if (it->blocked_sends > 0)
        finding = raise_past_blocks(run, row);
    if (!finding)
        return;
    finding->measure = it->blocked_sends > 0 ? (double)it->blocked_sends : NAN;
    finding_add_evidence(run, finding, "its memory is %s%% used, and it has %s consumers",
                         audit_count(run, it->memory_percent), audit_count(run, it->consumers));
    if (it->blocked_sends > 0)
        finding_add_evidence(run, finding, "blocked sends since the start: %s",
                             audit_count(run, it->blocked_sends));
}

/* Gives NULL unless that limit is reached. */
static Finding *judge_limit(CheckRun *run, const char *element, Number percent, Number limit)
{
    if (percent < FULL)
        return NULL;
    Finding *finding =
        finding_raise(run, SEVERITY_CRITICAL, arena_printf(run->arena, "%s limit", element),
                      "The broker's %s limit is reached, so its producers have to wait", element);
    finding_add_evidence(run, finding, "%s%% of %s is used", audit_count(run, percent),
                         audit_bytes(run, limit));
    return finding;
}

static void judge_limits(CheckRun *run, size_t broker, const BrokerStats *stats)
{
    Finding *finding = judge_limit(run, "storeUsage", stats->store_percent, stats->store_limit);
    if (finding)
        store_limit_explain(run, finding, broker);
    finding = judge_limit(run, "memoryUsage", stats->memory_percent, stats->memory_limit);
    if (finding) {
        usage_limit_cite(run, finding, broker, "memoryUsage", stats->memory_limit);
        finding->advice = "Start consumers for the queues that use the most memory, which the "
                          "Queues view shows. If that backlog is normal, raise -Xmx with "
                          "memoryUsage, and give each queue a memoryLimit.";
    }
    finding = judge_limit(run, "tempUsage", stats->temp_percent, stats->temp_limit);
    if (finding) {
        usage_limit_cite(run, finding, broker, "tempUsage", stats->temp_limit);
        finding->advice = "Non-persistent messages fill it: find the queue or the slow subscriber "
                          "that has them. The limit can be no more than the free space under the "
                          "broker's dataDirectory when it started.";
    }
}

static void check_blocks(CheckRun *run)
{
    size_t broker = survey_broker(run);
    const BrokerStats *stats =
        broker < PAIR_SIZE ? run->input->snapshot->brokers[broker].stats : NULL;
    if (stats)
        judge_limits(run, broker, stats);
    survey_destinations(run, judge_blocks);
}

static void judge_depth(CheckRun *run, const DestinationRow *row)
{
    const Destination *it = row->destination;
    bool negative = known(it->depth) && it->depth < 0;
    if (it->kind != DESTINATION_QUEUE || !(negative || it->duplicates > 0))
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, it->name, "The depth of queue %s is in doubt: %s",
                      it->name, negative ? "it is below zero" : "the store gave it duplicates");
    finding->measure = negative ? -(double)it->depth : (double)it->duplicates;
    finding_add_evidence(run, finding, "depth %s; duplicates from the store since the start: %s",
                         audit_count(run, it->depth), audit_count(run, it->duplicates));
}

static bool had_a_second_writer(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->input->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    /* From its launch, since a span begins while the store is still being opened. */
    if (snapshot->timeline && stats && stats->uptime_ms >= 0)
        FOR_EACH (const Event, event, snapshot->timeline->events)
            if (event->kind == EVENT_BOTH_ACTIVE && known(event->took) &&
                event->at + event->took >= snapshot->wall_at - stats->uptime_ms)
                return true;
    return snapshot->contested == YES;
}

static void judge_all_depths(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->input->snapshot;
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    Events doubts = logged(run, EVENT_STORE_DUPLICATES);
    bool overwritten = had_a_second_writer(run, broker);
    bool uncounted = stats && !known(stats->enqueued);
    const char *why = overwritten    ? "two brokers have written to the store"
                      : uncounted    ? "the broker keeps no statistics"
                      : doubts.count ? "the broker has logged duplicates"
                                     : NULL;
    if (!why)
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, NULL, "Queue depths are in doubt: %s", why);
    if (overwritten) {
        finding->cause = "Each broker counted only what it did itself.";
        finding->advice = "Do not restart the broker for this, since its memory may have messages "
                          "that the store has lost. Follow the finding about the split-brain.";
    } else if (uncounted) {
        finding->cause = "enableStatistics is off.";
        finding->advice = "Set enableStatistics=\"true\" on <broker> on both hosts. It counts from "
                          "the next start.";
    }
    finding_add_evidence(run, finding,
                         "a depth is a counter that is set from the index at the start");
    if (doubts.count)
        finding_add_evidence(run, finding, "%s: %s",
                             audit_date(run, doubts.items[doubts.count - 1].at),
                             doubts.items[doubts.count - 1].text);
}

static void check_depths(CheckRun *run)
{
    size_t broker = survey_broker(run);
    if (broker < PAIR_SIZE)
        judge_all_depths(run, broker);
    survey_destinations(run, judge_depth);
}

static int by_xid(const void *a, const void *b)
{
    return strcmp(((const XaTransaction *)a)->xid, ((const XaTransaction *)b)->xid);
}

static void judge_transaction(CheckRun *run, size_t broker, const XaTransaction *transaction)
{
    TrendWindow span =
        transaction->recovered ? (TrendWindow){0} : survey_need_span(run, broker, SPAN_SHORTEST);
    const Inventory *old = span.then ? span.then->inventories[broker] : NULL;
    bool lingers = old && old->transactions.count &&
                   bsearch(transaction, old->transactions.items, old->transactions.count,
                           sizeof *transaction, by_xid);
    if (!transaction->recovered && !lingers)
        return;
    Finding *finding = finding_raise(
        run, SEVERITY_WARNING, transaction->xid, "An XA transaction has awaited its outcome %s",
        lingers ? arena_printf(run->arena, "for at least %s", audit_duration(run, span.length))
                : "since before the broker started");
    finding_add_evidence(run, finding, "%s", transaction->xid);
    finding_add_evidence(run, finding, "its messages are withheld, and its journal files are kept");
}

static void check_transactions(CheckRun *run)
{
    size_t broker = survey_broker(run);
    if (broker == PAIR_SIZE)
        return;
    const Inventory *inventory = run->input->snapshot->catalog->inventories[broker];
    if (!inventory->has_transactions)
        check_unavailable(run, "Jolokia did not give the transactions; see jolokia-access.xml");
    FOR_EACH (const XaTransaction, transaction, inventory->transactions)
        judge_transaction(run, broker, transaction);
}

/* The subject for a line that ends "destinationType=Queue,destinationName=a_b"; NULL if it is about
 * some other MBean, such as a consumer's. */
static const char *collided(CheckRun *run, const char *line)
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
} Clue;

typedef ARRAY(Clue) Clues;

static int by_subject(const void *a, const void *b)
{
    const Clue *one = a, *other = b;
    int order = strcmp(one->subject, other->subject);
    return order ? order : strcmp(one->evidence, other->evidence);
}

static Clues collision_clues(CheckRun *run, const Inventory *inventory)
{
    Arena *arena = run->arena;
    Clues clues = {0};
    FOR_EACH (const NameCollision, it, inventory->collisions)
        *ARRAY_PUSH(arena, clues) =
            (Clue){it->shared_name, arena_printf(arena, "the hidden one is queue %s", it->hidden)};
    Events events = logged(run, EVENT_MBEAN_COLLISION);
    FOR_EACH (const Event, event, events) {
        const char *subject = collided(run, event->text);
        if (subject)
            *ARRAY_PUSH(arena, clues) =
                (Clue){subject, arena_printf(arena, "the log says: %s", event->text)};
    }
    if (clues.count)
        qsort(clues.items, clues.count, sizeof(Clue), by_subject);
    return clues;
}

static void judge_collisions(CheckRun *run, const Inventory *inventory)
{
    Clues clues = collision_clues(run, inventory);
    Finding *finding = NULL;
    FOR_EACH (const Clue, clue, clues) {
        if (finding && by_subject(clue - 1, clue) == 0)
            continue;
        if (!finding || !str_equal(finding->subject, clue->subject))
            finding = finding_raise(
                run, SEVERITY_WARNING, clue->subject,
                "Two destinations share the MBean name %s, so one cannot be seen", clue->subject);
        finding_add_evidence(run, finding, "%s", clue->evidence);
    }
}

static void check_hidden(CheckRun *run)
{
    size_t broker = survey_broker(run);
    if (broker == PAIR_SIZE)
        return;
    const Inventory *inventory = run->input->snapshot->catalog->inventories[broker];
    judge_collisions(run, inventory);
    Number hidden = inventory->hidden_queues;
    if (hidden <= 0)
        return;
    Finding *finding = finding_raise(run, SEVERITY_WARNING, NULL,
                                     "The broker has queues with no MBean, which cannot be seen");
    finding->measure = (double)hidden;
    finding->cause = "suppressMBean hides them, or a queue with the same MBean name was deleted.";
    finding_advise(
        run, finding,
        "See suppressMBean in activemq.xml. If it is not set, `amqtop failover` has every "
        "MBean registered afresh.",
        (Strings){0});
    finding_add_evidence(run, finding, "it counts %s more than JMX lists",
                         audit_count(run, hidden));
}

static void judge_pauses(CheckRun *run, size_t broker, Number paused, Millis window)
{
    const Broker *judged = &run->input->snapshot->brokers[broker];
    double percent = FULL * (double)paused / (double)window;
    if (percent <= (double)run->thresholds->gc_over)
        return;
    Finding *finding = finding_raise(run, SEVERITY_WARNING, judged->name,
                                     "%s spent %.0f%% of the last %s collecting garbage",
                                     judged->name, percent, audit_duration(run, window));
    finding->measure = percent;
    finding_add_evidence(run, finding, "paused for %s in all", audit_duration(run, paused));
    if (judged->stats)
        finding_add_evidence(run, finding, "heap: %s of %s used",
                             audit_bytes(run, judged->stats->heap_used),
                             audit_bytes(run, judged->stats->heap_max));
}

static void check_garbage(CheckRun *run)
{
    size_t broker = survey_broker(run);
    if (broker == PAIR_SIZE)
        return;
    Number now = run->input->snapshot->catalog->inventories[broker]->gc_ms;
    if (!known(now)) {
        check_unavailable(run, "Jolokia did not give java.lang:type=GarbageCollector; allow it in "
                               "jolokia-access.xml");
        return;
    }
    TrendWindow span = survey_need_span(run, broker, SPAN_SHORTEST);
    Number then = span.then ? span.then->inventories[broker]->gc_ms : UNKNOWN;
    if (then >= 0 && then <= now)
        judge_pauses(run, broker, now - then, span.length);
    else if (span.then)
        check_skip(run, "history has no earlier figure for garbage collection");
}

static void judge_rotation(CheckRun *run, const RotationMarker *marker)
{
    if (!marker->queue || !marker->command) {
        Finding *finding =
            finding_raise(run, SEVERITY_WARNING, marker->file,
                          "A queue's rotation is unfinished, and its mark cannot be read");
        finding_add_evidence(run, finding, ".amqtop/%s is damaged, or of a later amqtop",
                             marker->file);
        finding->advice = "Review the pair with the amqtop that wrote the mark. If the file is "
                          "damaged, check the order of the queue that was last rotated, and "
                          "delete the file.";
        return;
    }
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, marker->queue,
                      "Queue %s may be out of order: its rotation is unfinished", marker->queue);
    finding_add_evidence(run, finding, "%s began it at %s, says .amqtop/%s",
                         marker->by ? marker->by : "somebody", audit_date(run, marker->cutoff),
                         marker->file);
    if (marker->flow_control || known(marker->page_size))
        finding_add_evidence(run, finding, "its %s may not have been set back",
                             !known(marker->page_size) ? "ProducerFlowControl"
                             : marker->flow_control    ? "ProducerFlowControl and MaxPageSize"
                                                       : "MaxPageSize");
    finding_advise(
        run, finding,
        arena_printf(run->arena,
                     "Keep its consumers stopped. If that run has ended, `amqtop %s NAME "
                     "--finish-rotation` puts the queue back in order.",
                     str_starts(marker->command, "retry ") ? "retry" : "purge"),
        (Strings){&finding->subject, .count = 1});
}

/* A rotation needs a store's folder for its mark, so a pair without one cannot have any. */
static bool has_no_store_directory(CheckRun *run)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const ProcessTable *table = run->input->observed[i].table;
        const BrokerXml *xml = table && table->installation ? &table->installation->xml : NULL;
        if (xml && (xml->adapter == ADAPTER_JDBC || xml->adapter == ADAPTER_MEMORY))
            return true;
    }
    return false;
}

static void check_rotations(CheckRun *run)
{
    const Markers *markers = &run->input->snapshot->markers;
    if (!markers->known && !has_no_store_directory(run))
        check_unavailable(run, "the store's folder .amqtop/ could not be read; see amqtop doctor");
    FOR_EACH (const RotationMarker, marker, markers->rotations)
        judge_rotation(run, marker);
}

static const Check CHECKS[] = {
    {"dlq-not-empty", check_dead_letters,
     "Consumers gave up on these messages, or they expired. Each keeps its journal file.",
     "Browse the queue in the DLQs view for origins and causes. " DEAD_LETTER_COMMANDS},
    {"dlq-growing", check_dlq_growth,
     "A consumer is failing now, or messages expire before they are read.",
     "Browse the queue in the DLQs view for origins and causes, and mend that consumer."},
    {"no-consumers", check_unread,
     "Its consumer is down, reads another name or was retired while its producers were not.",
     "Start the consumer. If none is meant to exist, stop the producers. `amqtop purge NAME` saves "
     "and removes messages that nobody needs."},
    {"consumer-lag", check_lag, "Its consumers work, and are too few or too slow.",
     "Add consumers, or slow the producers."},
    {"producers-blocked", check_blocks,
     "A usage limit was reached, so flow control makes each send wait for room.",
     "Start or speed up its consumers. If the backlog is normal, raise the destination's "
     "memoryLimit."},
    {"depth-unreliable", check_depths, "The broker's counter has parted from what the store holds.",
     "`amqtop journal` counts what the store holds. `amqtop failover` has the depths counted "
     "afresh from the index. If they are still wrong, the index needs a rebuild."},
    {"prepared-transaction", check_transactions,
     "Its transaction manager stopped before it told the outcome, and has not recovered it.",
     "Let the transaction manager run its recovery. If it never will, learn what the other "
     "resources did, then call heuristicCommit or heuristicRollback on the RecoveredXaTransaction "
     "MBean, which exists from the broker's next start."},
    {"hidden-destination", check_hidden,
     "JMX writes : , ' and \" in a name as _, so a:b and a_b get one MBean. It shows and acts on "
     "the first; the second's messages are in no figure here.",
     "Rename one of them in its clients, drain and delete the old one, then fail over."},
    {"rotation-unfinished", check_rotations,
     "A purge or retry with --rotate is moving the queue's messages from its head to its tail, or "
     "was interrupted while it did so. Until that is finished, the oldest messages come last.",
     NULL},
    {"gc-pressure", check_garbage,
     "The heap is too small for the messages, destinations and connections in it.",
     "Raise -Xmx, or lower memoryUsage and the prefetch sizes. A long pause also delays the "
     "lock's keep-alive."},
};

const CheckGroup QUEUE_CHECKS = CHECK_GROUP(CHECKS);

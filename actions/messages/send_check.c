#include "actions/messages/send_check.h"

#include <string.h>
#include <zlib.h>

#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

const DestinationRow *send_check_row(const SendCheck *check, const PairState *state,
                                     const SendTarget *target)
{
    size_t broker = check->broker;
    DestinationKind kind =
        target->destination.kind == JMS_QUEUE ? DESTINATION_QUEUE : DESTINATION_TOPIC;
    return mbeans_inventory(state, broker) ? catalog_destination(state->snapshot->catalog, broker,
                                                                 kind, target->destination.name)
                                           : NULL;
}

/* A destination's messages usually come together, so the search starts at the last hit. */
SendTarget *send_check_target(SendCheck *check, JmsDestination destination)
{
    for (size_t i = 0; i < check->targets.count; i++) {
        size_t at = (check->last_target + i) % check->targets.count;
        if (jms_same_destination(check->targets.items[at].destination, destination))
            return &check->targets.items[check->last_target = at];
    }
    check->last_target = check->targets.count;
    SendTarget *target = ARRAY_PUSH(check->task->arena, check->targets);
    destination.name = arena_strdup(check->task->arena, destination.name);
    *target = (SendTarget){destination, .before.depth = UNKNOWN};
    const DestinationRow *row = send_check_row(check, &check->task->now, target);
    target->before.duplicates = row ? row->destination->duplicates : 0;
    return target;
}

/* An `expiration` of 0 means that the message never expires. */
static void note_expiry(WallTime *earliest, WallTime expiration)
{
    if (expiration && (!*earliest || expiration < *earliest))
        *earliest = expiration;
}

/* The journal */

enum { OTHER_DESTINATIONS_NAMED = 5 };

typedef struct {
    SendCheck *check;
    const char *id_prefix;
    const char *subscription; /* the subscription as CLIENT:NAME, or NULL */
} Search;

/* Returns the target's store, or NULL if the broker does not show which store that is. */
static const Store *store_of(const SendCheck *check, const SendTarget *target)
{
    const DestinationRow *row = send_check_row(check, &check->task->now, target);
    return row && !row->store_ambiguous ? row->store : NULL;
}

static bool may_contain_a_target(const SendCheck *check, const Store *store)
{
    if (store->broker != check->broker || !store_has_destinations(store))
        return false;
    FOR_EACH (const SendTarget, target, check->targets)
        if (!store_of(check, target) || store_of(check, target) == store)
            return true;
    return false;
}

static void do_without_journal(SendCheck *check, const Error *error)
{
    check->journal.source = NULL;
    step_note(check->task, TONE_UNKNOWN, "The journal cannot be checked: %s", error->text);
}

static void list_journals(SendCheck *check)
{
    Task *task = check->task;
    Error error = {0};
    KahaSource *source = journals_source(task, check->broker, &error);
    check->journal = (JournalTail){task->arena, .source = source};
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores)
        if (!error.kind && may_contain_a_target(check, store))
            journal_tail_mark(&check->journal, store->path, &error);
    if (source)
        kaha_source_disconnect(source);
    if (error.kind)
        do_without_journal(check, &error);
}

static bool is_text(ByteSpan text, const char *other)
{
    return other && text.length == strlen(other) && bytes_start_with(text, other);
}

static SendTarget *find_target(SendCheck *check, const KahaRecord *record)
{
    JmsDestinationKind kind = record->destination_type == KAHA_QUEUE ? JMS_QUEUE : JMS_TOPIC;
    for (size_t i = 0; i < check->targets.count; i++) {
        size_t at = (check->last_target + i) % check->targets.count;
        JmsDestination destination = check->targets.items[at].destination;
        if (destination.kind == kind && is_text(record->destination, destination.name))
            return &check->targets.items[check->last_target = at];
    }
    return NULL;
}

static void note_other_destination(SendCheck *check, ByteSpan name)
{
    Arena *arena = check->task->arena;
    if (bytes_start_with(name, RECEIPT_QUEUE_PREFIX) ||
        check->elsewhere.count == OTHER_DESTINATIONS_NAMED)
        return;
    FOR_EACH (const Operand, source, check->task->request->operands)
        if (is_text(name, source->name)) /* a rotation sends to the queue that it takes from */
            return;
    FOR_EACH (const char *, known_name, check->elsewhere)
        if (is_text(name, *known_name))
            return;
    *ARRAY_PUSH(arena, check->elsewhere) =
        arena_strndup(arena, (const char *)name.data, name.length);
}

/* Ignores transactions, because the broker has confirmed the commit of every transaction in which
 * these ids were sent. A damaged batch only lowers the counts, which is the safe side. */
static void count_record(void *context, const KahaRecord *record)
{
    const Search *search = context;
    if (!bytes_start_with(record->message_id, search->id_prefix))
        return;
    SendTarget *target = find_target(search->check, record);
    WallTime timestamp = 0, expiration = 0;
    if (record->command == KAHA_ADD && !target) {
        note_other_destination(search->check, record->destination);
    } else if (record->command == KAHA_ADD &&
               codec_peek_times(record->payload, &timestamp, &expiration)) {
        target->evidence.stored++;
        note_expiry(&target->evidence.stored_expiry, expiration);
    } else if (record->command == KAHA_REMOVE && target && !record->payload.length) {
        target->evidence.unmatched += is_text(record->subscription, search->subscription);
    }
}

/* Puts what the journals show into each target's evidence. A failure does not fail the task. */
static void search_journals(SendCheck *check)
{
    Task *task = check->task;
    const JmsSubscription *own = &check->subscription;
    KahaSource *source = check->journal.source;
    Search search = {check, arena_printf(task->arena, "%s:", check->connection),
                     own->client_id ? subscription_key(task->arena, own->client_id, own->name)
                                    : NULL};
    FOR_EACH (SendTarget, target, check->targets)
        target->evidence.stored = target->evidence.unmatched = 0;
    bool searched = false, one_store = false;
    Error error;
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (!check->journal.source || !may_contain_a_target(check, store))
            continue;
        searched = true;
        one_store = store->kind == STORE_KAHADB;
        if (!journal_tail_read(&check->journal, store->path, count_record, &search, &error))
            do_without_journal(check, &error);
    }
    if (source)
        kaha_source_disconnect(source);
    FOR_EACH (SendTarget, target, check->targets) {
        SendEvidence *evidence = &target->evidence;
        /* A topic stores nothing unless it has a durable subscription. */
        bool expected = target->destination.kind == JMS_QUEUE || evidence->subscription;
        bool located = one_store || store_of(check, target) || check->elsewhere.count;
        evidence->journal_partial = check->journal.deleted || !expected || !located;
        if (!check->journal.source || !searched)
            evidence->stored = UNKNOWN;
    }
}

/* Counters and the browse */

/* A broker may count or write a message a moment after it has confirmed the commit. */
enum { SETTLING_TIMEOUT = 3 * SECOND, SETTLING_POLL = 200 };

static unsigned long body_checksum(const JmsMessage *message)
{
    return crc32_z(0, message->body.data, message->body.length);
}

void send_check_note(SendCheck *check, const JmsMessage *message)
{
    Arena *arena = check->task->arena;
    SendTarget *target = send_check_target(check, message->destination);
    if (!check->connection)
        check->connection = arena_strdup(arena, message->id.connection);
    if (!target->evidence.sent++) {
        target->first_id = jms_id_text(arena, &message->id);
        target->first_checksum = body_checksum(message);
    }
    target->evidence.persistent += message->persistent;
    note_expiry(&target->evidence.sent_expiry, message->expiration);
}

static bool is_for_subscription(const SendCheck *check, const SendTarget *target)
{
    return target->destination.kind == JMS_TOPIC && check->subscription.client_id;
}

/* Reads the counters from the latest refresh. They are all `unlisted` for a destination that the
 * broker does not list. */
static SendCounters read_counters(const SendCheck *check, const SendTarget *target, Number unlisted)
{
    const PairState *now = &check->task->now;
    const JmsSubscription *saved = &check->subscription;
    const Inventory *inventory = mbeans_inventory(now, check->broker);
    const Subscription *own = inventory && is_for_subscription(check, target)
                                  ? subscription_find(inventory, saved->client_id, saved->name)
                                  : NULL;
    Number backlog =
        own ? number_add(number_add(own->pending, own->in_flight), own->dequeued) : UNKNOWN;
    const DestinationRow *row = send_check_row(check, now, target);
    if (!row)
        return (SendCounters){unlisted, unlisted, unlisted, unlisted, backlog, unlisted};
    const Destination *destination = row->destination;
    return (SendCounters){destination->enqueued,
                          destination->dequeued,
                          destination->expired,
                          destination->depth,
                          backlog,
                          destination->duplicates};
}

void send_check_begin(SendCheck *check)
{
    const Inventory *inventory = mbeans_inventory(&check->task->now, check->broker);
    Number unlisted = inventory && inventory->has_destinations && !inventory->caveat ? 0 : UNKNOWN;
    FOR_EACH (SendTarget, target, check->targets)
        target->before = read_counters(check, target, unlisted);
    list_journals(check);
}

static void compare_counters(const SendCheck *check, SendTarget *target)
{
    SendCounters before = target->before, after = read_counters(check, target, UNKNOWN);
    SendEvidence *evidence = &target->evidence;
    evidence->enqueued = number_subtract(after.enqueued, before.enqueued);
    evidence->dequeued = number_subtract(after.dequeued, before.dequeued);
    evidence->expired = number_subtract(after.expired, before.expired);
    evidence->depth = number_subtract(after.depth, before.depth);
    evidence->depth_before = target->destination.kind == JMS_QUEUE ? before.depth : UNKNOWN;
    evidence->subscription = is_for_subscription(check, target);
    evidence->backlog = number_subtract(after.backlog, before.backlog);
    evidence->duplicates = number_subtract(after.duplicates, before.duplicates);
}

/* Browses for the first message that was sent, unless that would load the broker. A selector finds
 * only what the broker has paged in, so a miss counts only if the whole queue is in memory and
 * nothing was consumed. */
static Tristate browse_first(SendCheck *check, const JmxQueue *queue, OpenWire *client,
                             SendTarget *target)
{
    Task *task = check->task;
    QueueStats before, after;
    if (!mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &before) || !before.depth ||
        !(browse_stays_in_memory(&before) ||
          (task->now.snapshot->contested != YES && !browse_loads_broker(&before))))
        return TRI_UNKNOWN;
    const char *selector = arena_printf(task->arena, "JMSMessageID = %s",
                                        selector_literal(task->arena, target->first_id));
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    JmsMessage message;
    ReceiveResult result = openwire_browse(client, queue->name, selector, deadline, &task->error)
                               ? openwire_receive(client, &message, deadline, &task->error)
                               : RECEIVE_FAILED;
    if (result == RECEIVE_MESSAGE) {
        note_expiry(&target->evidence.stored_expiry, message.expiration);
        return tristate(body_checksum(&message) == target->first_checksum);
    }
    bool saw_all = result == RECEIVE_END && before.unpaged == 0 &&
                   mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, &after) &&
                   known(after.dequeued) && after.dequeued == target->before.dequeued &&
                   after.in_flight == 0;
    return saw_all ? NO : TRI_UNKNOWN;
}

/* If a browse is not possible, the other sources decide. */
static void browse_targets(SendCheck *check)
{
    Task *task = check->task;
    if (browse_may_mark_redelivered(&task_installation(task, check->broker)->xml))
        return;
    const JmxBroker *broker = mbeans_open(task, check->broker);
    OpenWire *client = broker ? connector_open(task, broker->index) : NULL;
    FOR_EACH (SendTarget, target, check->targets) {
        JmxQueue queue;
        /* After an overrun, a browse could be what makes the broker remove the messages. */
        if (client && target->evidence.sent && target->destination.kind == JMS_QUEUE &&
            !target->evidence.cache_overrun &&
            mbeans_open_queue(task, broker, target->destination.name, &queue))
            target->evidence.browsed = browse_first(check, &queue, client, target);
    }
    if (client)
        openwire_close(client);
    task->error = (Error){0};
}

/* Returns the target with the worst verdict, or NULL if all are verified. */
static const SendTarget *decide_targets(SendCheck *check)
{
    const SendTarget *worst = NULL;
    FOR_EACH (SendTarget, target, check->targets) {
        if (!target->evidence.sent)
            continue;
        target->verdict = send_verdict(check->task->arena, &target->evidence, clock_wall());
        if (target->verdict.arrived != YES && (!worst || worst->verdict.arrived != NO))
            worst = target;
    }
    return worst;
}

/* Whether the broker that accepted the messages has restarted, or no longer answers. */
static bool broker_is_lost(const SendCheck *check)
{
    const Inventory *then = mbeans_inventory(&check->task->planned, check->broker);
    const Inventory *now = mbeans_inventory(&check->task->now, check->broker);
    return then && !(now && str_equal(then->broker_id, now->broker_id));
}

static Number count_sent(const SendCheck *check)
{
    Number sent = 0;
    FOR_EACH (const SendTarget, target, check->targets)
        sent += target->evidence.sent;
    return sent;
}

/* A cache comes on again only after all that was stored has been paged in. From then on, the count
 * of duplicates shows whether an overrun did harm, so the counters are read after the cache. */
static bool refresh_counters(SendCheck *check)
{
    Task *task = check->task;
    FOR_EACH (SendTarget, target, check->targets) {
        const DestinationRow *row = send_check_row(check, &task->now, target);
        QueueStats stats;
        if (target->evidence.cache_overrun && row && known(row->destination->duplicates) &&
            mbeans_queue_stats(task,
                               &(JmxQueue){row->destination->name, check->jmx, row->destination},
                               QUEUE_STATS_BASIC, &stats))
            target->evidence.cache_overrun = stats.cache_enabled != YES;
    }
    task->error = (Error){0};
    return task_refresh(task, REFRESH_LISTS);
}

static bool gather_evidence(SendCheck *check)
{
    Task *task = check->task;
    if (!refresh_counters(check))
        return false;
    if (broker_is_lost(check))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s, then stopped or could not be read; check the depths, "
                    "because only persistent messages survive a restart",
                    task_messages(task, count_sent(check)));
    FOR_EACH (SendTarget, target, check->targets)
        compare_counters(check, target);
    search_journals(check);
    browse_targets(check);
    return !task_is_cancelled(task);
}

/* Names every queue, since each needs the operator. Returns true if there is none. */
static bool check_stores(SendCheck *check)
{
    Task *task = check->task;
    const char *problem = NULL;
    Strings queues = {0};
    ErrorKind kind = ERROR_UNCERTAIN;
    FOR_EACH (const SendTarget, target, check->targets) {
        const char *own = send_store_problem(task->arena, &target->evidence);
        if (!own || !target->evidence.sent)
            continue;
        *ARRAY_PUSH(task->arena, queues) = target->destination.name;
        if (target->evidence.duplicates > 0)
            kind = ERROR_FAILED;
        problem = !problem || target->evidence.duplicates > 0 ? own : problem;
    }
    return !problem ||
           FAIL(
               &task->error, kind,
               "a restart or failover may lose messages in %s: %s. Do not send them again, and "
               "keep the broker running until they are consumed, or moved with `%s move QUEUE --to "
               "NEW-QUEUE`. The DLQ may get copies. At risk are all that came in transactions, "
               "such as %s",
               str_join(task->arena, queues, ", "), problem, task->pair->command,
               send_check_selector(check));
}

static bool fail_unverified(SendCheck *check, const SendTarget *target)
{
    Task *task = check->task;
    if (!check_stores(check))
        return false;
    const char *name = jms_destination_text(task->arena, target->destination);
    if (target->verdict.arrived == TRI_UNKNOWN)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s to %s, but that could not be verified: %s, and no "
                    "journal shows them all. Check the destination before you send them again",
                    task_messages(task, target->evidence.sent), name, target->verdict.problem);
    const char *where = check->elsewhere.count
                            ? arena_printf(task->arena, "The journal has some in %s",
                                           str_join(task->arena, check->elsewhere, ", "))
                            : "Check the dead letters, the scheduled jobs, and any destinations "
                              "that the broker forwards to";
    return TASK_FAIL(task, "the broker accepted %s for %s, but %s. %s%s%s",
                     task_messages(task, target->evidence.sent), name, target->verdict.problem,
                     where, check->advice ? ". " : "", check->advice ? check->advice : "");
}

static bool verify(SendCheck *check)
{
    Task *task = check->task;
    if (!count_sent(check))
        return true;
    Deadline deadline = task_timeout(task, SETTLING_TIMEOUT);
    for (bool last = false;; last = !deadline_left(deadline)) {
        if (!gather_evidence(check))
            return false;
        const SendTarget *worst = decide_targets(check);
        if (!worst || last)
            return !worst || fail_unverified(check, worst);
        wait_for(-1, 0, task_deadline(task, SETTLING_POLL));
    }
}

static bool read_back(Task *task, void *argument)
{
    SendCheck *check = argument;
    bool verified = verify(check);
    if (check->ended)
        check->ended(task);
    return verified;
}

static bool read_duplicates(Task *task, void *argument)
{
    SendCheck *check = argument;
    (void)task;
    if (count_sent(check) && !refresh_counters(check))
        return false;
    FOR_EACH (SendTarget, target, check->targets)
        compare_counters(check, target);
    return check_stores(check);
}

void send_check_plan_store(SendCheck *check)
{
    plan_step(check->task, (Step){"stored", "Check that the messages stay in the store",
                                  .command = "Jolokia: read DuplicateFromStoreCount of each queue",
                                  .check = "it has not risen, and no cache has filled unexpectedly",
                                  .run = read_duplicates, .argument = check});
}

void send_check_plan(SendCheck *check)
{
    plan_step(check->task,
              (Step){"verify", "Read back",
                     .command = "Jolokia: read the counters of each destination and subscription\n"
                                "read the journal files that have been written to\n"
                                "OpenWire: browse the first message, if that loads no memory",
                     .check = "no source disagrees, and one proves that all messages arrived",
                     .run = read_back, .argument = check});
}

/* A connection's id has none of the characters that LIKE treats specially. */
const char *send_check_selector(const SendCheck *check)
{
    return arena_printf(check->task->arena, "JMSMessageID LIKE '%s:%%'", check->connection);
}

static void report_target(const SendCheck *check, const SendTarget *target)
{
    Task *task = check->task;
    Arena *arena = task->arena;
    const char *name = jms_destination_text(arena, target->destination);
    const DestinationRow *row = send_check_row(check, &task->now, target);
    const SendVerdict *verdict = &target->verdict;
    if (target >= check->targets.items + SEND_TARGETS_SHOWN && !verdict->problem)
        return;
    if (row && known(row->destination->depth))
        report_note(task, TONE_PLAIN, "depth", "%s: %s before, %s now", name,
                    task_count(task, target->before.depth),
                    task_count(task, row->destination->depth));
    if (verdict->arrived == YES)
        report_note(task, TONE_GOOD, "verified", "%s to %s, by: %s",
                    task_messages(task, target->evidence.sent), name,
                    str_join(arena, verdict->confirmed_by, ", "));
    else if (verdict->problem)
        report_note(task, verdict->arrived == NO ? TONE_CRITICAL : TONE_UNKNOWN, "unproved",
                    "%s: %s", name, verdict->problem);
    if (send_expiry_shortened(&target->evidence))
        report_note(task, TONE_WARNING, "expiry",
                    "%s: the broker has set the messages to expire, the first on %s", name,
                    format_date(arena, target->evidence.stored_expiry));
}

void send_check_report(const SendCheck *check)
{
    Task *task = check->task;
    JsonOut *json = &task->json;
    if (check->elsewhere.count)
        report_note(task, TONE_WARNING, "also in", "%s, according to the journal",
                    str_join(task->arena, check->elsewhere, ", "));
    json_begin_array(json, "destinations");
    FOR_EACH (const SendTarget, target, check->targets) {
        report_target(check, target);
        json_begin_object(json, NULL);
        json_put_text(json, "name", jms_destination_text(task->arena, target->destination));
        json_put_flag(json, "verified", target->verdict.arrived);
        json_put_texts(json, "witnesses", target->verdict.confirmed_by);
        json_end_object(json);
    }
    json_end_array(json);
}

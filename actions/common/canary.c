#include "actions/common/canary.h"

#include <inttypes.h>

#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

#define DEFAULT_QUEUE "amqtop.canary"
#define TOKEN_PROPERTY "amqtopCanary"

enum {
    REPLY_TIMEOUT = 10 * SECOND,
    MAX_QUEUE_DEPTH = 100, /* A selector is applied only to the messages that are paged in. */
};

typedef struct {
    Task *task;
    size_t broker;
    const char *queue, *filter;
    char token[TOKEN_SIZE];
    Tristate existed; /* whether the queue existed before */
    /* Two connections: if the broker blocks the sender, the receiver can still clean up. */
    OpenWire *sender, *receiver;
    bool subscribed, sent;
    JmsId received;
    Millis store_time, round_trip_time;
    bool only_canaries; /* The queue is known to hold nothing else. */
} Canary;

static const char *queue_of(const Task *task)
{
    return task->pair->canary_queue ? task->pair->canary_queue : DEFAULT_QUEUE;
}

/* How the canary would affect other destinations. Each member is a sentence, or NULL. */
typedef struct {
    const char *harm; /* Other consumers would get the canary, or other messages would move. */
    const char *risk; /* Other consumers might get the canary. */
} SideEffects;

static const char *bridge_of(Task *task, size_t broker)
{
    Error earlier = task->error;
    const JmxBroker *jmx = broker == active_broker(&task->now) ? mbeans_open(task, broker) : NULL;
    task->error = earlier;
    if (jmx)
        return broker_bridge(task, jmx);
    return task_installation(task, broker)->xml.routing.network_connectors.count
               ? arena_printf(task->arena, "%s has a network connector",
                              task_broker_name(task, broker))
               : NULL;
}

static SideEffects side_effects_of(Task *task, size_t broker)
{
    Arena *arena = task->arena;
    const char *queue = queue_of(task), *name = task_broker_name(task, broker);
    SendEffects effects = broker_send_effects(task, &(JmxBroker){broker, .name = name},
                                              (DestinationName){DESTINATION_QUEUE, queue});
    SideEffects found = {0};
    if (effects.copies.count || !effects.kept) {
        const char *to = effects.copies.count ? str_join(arena, effects.copies, ", ") : "no queue";
        found.harm =
            arena_printf(arena, "%s would forward a message for %s to %s", name, queue, to);
        return found;
    }
    const char *bridge = bridge_of(task, broker);
    /* A bridge ignores selectors, and only the default queue has no other messages. */
    if (bridge && !str_equal(queue, DEFAULT_QUEUE))
        found.harm = arena_printf(
            arena, "%s, so a consumer on %s may pull that broker's messages over", bridge, queue);
    else if (bridge)
        found.risk = arena_printf(arena,
                                  "%s. The canary may cross the bridge if the bridge forwards %s, "
                                  "or the other broker has a consumer for it",
                                  bridge, queue);
    else if (effects.unknown)
        found.risk = arena_printf(arena, "The broker may copy the canary to other queues: %s",
                                  effects.unknown);
    return found;
}

static bool stays_in_its_queue(Task *task)
{
    size_t active = active_broker(&task->now);
    const char *harm = active == NO_BROKER ? NULL : side_effects_of(task, active).harm;
    return !harm || TASK_FAIL(task, "%s. Name another queue with -o canary_queue=QUEUE", harm);
}

static const Guard GUARD_COPIES = {"copies", GUARD_PLAN, stays_in_its_queue, true};

/* A procedure skips a harmful canary. The action `canary` leaves that decision to its guard. */
static const char *why_skipped(Task *task, SideEffects side_effects)
{
    if (!side_effects.harm || str_equal(task->request->action->name, "canary"))
        return NULL;
    return arena_printf(task->arena, "No canary is sent: %s. Set canary_queue to use another queue",
                        side_effects.harm);
}

static bool check_queue(Canary *canary)
{
    Task *task = canary->task;
    const Inventory *inventory = mbeans_inventory(&task->now, canary->broker);
    if (!inventory || !inventory->has_destinations)
        return true;
    const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, canary->broker,
                                                    DESTINATION_QUEUE, canary->queue);
    canary->existed = row ? YES : inventory->caveat ? TRI_UNKNOWN : NO;
    canary->filter = queue_wildcard_filter(task->arena, inventory, canary->queue);
    return !row || row->destination->depth <= MAX_QUEUE_DEPTH ||
           TASK_FAIL(task, "%s holds %s; set canary_queue to a queue of its own", canary->queue,
                     task_messages(task, row->destination->depth));
}

static bool subscribe(Canary *canary)
{
    Task *task = canary->task;
    const char *own = arena_printf(task->arena, TOKEN_PROPERTY " = '%s'", canary->token);
    canary->subscribed = openwire_consume(canary->receiver, canary->queue, own, 1,
                                          task_timeout(task, REPLY_TIMEOUT), &task->error);
    return canary->subscribed ||
           error_wrap(&task->error, "cannot use %s (set canary_queue to use another queue): %s",
                      canary->queue, task->error.text);
}

/* The send is in a transaction, so that a blocked message cannot arrive later. The message has no
 * expiry, which would make it a dead letter, and has the lowest priority, which keeps it last. */
static bool send_canary(Canary *canary)
{
    Task *task = canary->task;
    JmsMessage message = {JMS_PLAIN, .destination = jms_queue(canary->queue), .persistent = true,
                          .timestamp = clock_wall(),
                          .properties = properties_with_text(task->arena, (ByteSpan){0},
                                                             TOKEN_PROPERTY, canary->token)};
    Deadline deadline = task_timeout(task, REPLY_TIMEOUT);
    openwire_begin(canary->sender);
    canary->sent = openwire_send(canary->sender, &message, deadline, &task->error) &&
                   openwire_commit(canary->sender, deadline, &task->error);
    if (!canary->sent && task->error.kind == ERROR_TIMEOUT)
        return TASK_FAIL(task,
                         "the broker took no message in %s: its store or memory may be full, or "
                         "the store may be hung",
                         format_duration(task->arena, (double)task_limit(task, REPLY_TIMEOUT)));
    return canary->sent;
}

static bool receive_canary(Canary *canary)
{
    Task *task = canary->task;
    JmsMessage message;
    ReceiveResult result = openwire_receive(canary->receiver, &message,
                                            task_timeout(task, REPLY_TIMEOUT), &task->error);
    if (result == RECEIVE_TIMEOUT)
        return TASK_FAIL(task,
                         "the broker accepted the message but did not deliver it in %s; check "
                         "whether %s is paused or has another consumer",
                         format_duration(task->arena, (double)task_limit(task, REPLY_TIMEOUT)),
                         canary->queue);
    if (result == RECEIVE_MESSAGE)
        canary->received = jms_id_copy(task->arena, &message.id);
    return result == RECEIVE_MESSAGE;
}

static bool round_trip(Canary *canary)
{
    Millis began = clock_now();
    if (!send_canary(canary))
        return false;
    canary->store_time = clock_now() - began;
    bool received = receive_canary(canary);
    canary->round_trip_time = clock_now() - began;
    return received;
}

/* A broker that is short of memory ends a browse early. The canary is last in the queue, so only a
 * browse that reaches it proves that there is nothing else. */
static bool holds_only_canaries(const Canary *canary)
{
    Deadline deadline = deadline_in(task_limit(canary->task, REPLY_TIMEOUT), NULL);
    Error error;
    JmsMessage message;
    bool reached = false;
    if (!openwire_browse(canary->sender, canary->queue, canary->filter, deadline, &error))
        return false;
    for (ReceiveResult result;
         (result = openwire_receive(canary->sender, &message, deadline, &error)) != RECEIVE_END;) {
        if (result != RECEIVE_MESSAGE)
            return false;
        const char *token =
            properties_text(canary->task->arena, message.properties, TOKEN_PROPERTY);
        if (!token)
            return false;
        reached = reached || str_equal(token, canary->token);
    }
    return reached;
}

static bool acknowledge(Canary *canary)
{
    Acknowledgement ack = {ACK_INDIVIDUAL, .last = &canary->received};
    Deadline deadline = deadline_in(task_limit(canary->task, REPLY_TIMEOUT), NULL);
    return openwire_ack(canary->receiver, ack, deadline, &canary->task->error);
}

/* Returns NULL once the queue is removed, or else why it was kept. */
static const char *remove_queue(Canary *canary)
{
    Deadline deadline = deadline_in(task_limit(canary->task, REPLY_TIMEOUT), NULL);
    Error error;
    if (canary->existed != NO && !str_equal(canary->queue, DEFAULT_QUEUE))
        return canary->existed == YES ? "it existed before" : "it may have existed before";
    if (canary->sent ? !canary->only_canaries : canary->existed != NO)
        return "it may hold messages that are not canaries";
    if (openwire_stop_consumer(canary->receiver, deadline, &error) &&
        openwire_remove_queue(canary->receiver, canary->queue, deadline, &error))
        return NULL;
    return arena_strdup(canary->task->arena, error.text);
}

typedef struct {
    const char *directory; /* as `status` shows it; NULL if unknown or there is none */
    const char *description;
} TestedStore;

static TestedStore store_by_xml(Arena *arena, const BrokerXml *xml, const char *queue)
{
    if (xml->adapter == ADAPTER_JDBC)
        return (TestedStore){NULL, "the JDBC store"};
    if (xml->adapter == ADAPTER_MEMORY)
        return (TestedStore){NULL, "no store: this broker keeps messages in memory"};
    if (xml->adapter == ADAPTER_KAHADB && xml->store)
        return (TestedStore){".", arena_printf(arena, "the store %s", xml->store)};
    bool ambiguous = false;
    const StoreFilter *filter = mkahadb_choose(xml->filters, DESTINATION_QUEUE, queue, &ambiguous);
    if (!filter || ambiguous)
        return (TestedStore){0};
    StoreName name = mkahadb_directory(filter, DESTINATION_QUEUE, queue);
    const char *label = filter->pattern           ? filter->pattern
                        : filter->per_destination ? "made for this queue"
                                                  : "everything else";
    return (TestedStore){arena_strdup(arena, name.text),
                         arena_printf(arena, "the store %s (%s), and no other", name.text, label)};
}

/* Call this while the queue exists, because Jolokia shows its store only then. */
static TestedStore find_store(const Canary *canary)
{
    Task *task = canary->task;
    const ProcessTable *table = task->now.observed[canary->broker].table;
    TestedStore tested = {0};
    if (table && table->installation)
        tested = store_by_xml(task->arena, &table->installation->xml, canary->queue);
    if (tested.description)
        return tested;
    const DestinationRow *row = NULL;
    if (task_refresh(task, REFRESH_LISTS))
        row = catalog_destination(task->now.snapshot->catalog, canary->broker, DESTINATION_QUEUE,
                                  canary->queue);
    if (!row || !row->store || row->store_ambiguous)
        return (TestedStore){NULL, "the store of that queue, which could not be identified"};
    return (TestedStore){arena_strdup(task->arena, row->store->directory),
                         arena_printf(task->arena, "the store %s", row->store->path)};
}

static void report_success(const Canary *canary, TestedStore store, const char *why_kept)
{
    Task *task = canary->task;
    const char *name = task_broker_name(task, canary->broker);
    step_note(task, TONE_GOOD,
              "%s accepts clients on %s: latency %" PRId64 " ms, stored in %" PRId64 " ms", name,
              openwire_address(canary->sender), canary->round_trip_time, canary->store_time);
    step_note(task, TONE_PLAIN, "The canary tested %s", store.description);
    json_begin_object(&task->json, "canary");
    json_put_text(&task->json, "broker", name);
    json_put_text(&task->json, "address", openwire_address(canary->sender));
    json_put_text(&task->json, "queue", canary->queue);
    json_put_number(&task->json, "latency_ms", canary->round_trip_time);
    json_put_number(&task->json, "stored_ms", canary->store_time);
    json_put_text(&task->json, "store", store.directory);
    json_put_flag(&task->json, "queue_removed", tristate(!why_kept));
    json_end_object(&task->json);
}

static bool run_and_clean_up(Canary *canary)
{
    Task *task = canary->task;
    bool proved = subscribe(canary) && round_trip(canary);
    TestedStore store = proved ? find_store(canary) : (TestedStore){0};
    canary->only_canaries = canary->sent && holds_only_canaries(canary);
    openwire_close(canary->sender);
    proved = proved && acknowledge(canary);
    const char *why_kept = canary->subscribed ? remove_queue(canary) : NULL;
    if (proved)
        report_success(canary, store, why_kept);
    if (why_kept)
        step_note(task, TONE_WARNING, "%s was not removed%s: %s", canary->queue,
                  canary->sent && !proved ? ", and may hold the canary" : "", why_kept);
    return proved;
}

bool canary_run(Task *task, size_t broker)
{
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    Canary canary = {task, broker == NO_BROKER ? active_broker(&task->now) : broker,
                     .queue = queue_of(task)};
    if (canary.broker == NO_BROKER)
        return TASK_FAIL(task, "the canary needs exactly one active broker: %s",
                         task->now.snapshot->reason);
    SideEffects side_effects = side_effects_of(task, canary.broker);
    const char *skipped = why_skipped(task, side_effects);
    if (skipped || side_effects.risk)
        step_note(task, TONE_WARNING, "%s", skipped ? skipped : side_effects.risk);
    if (skipped) {
        step_fell_short(task);
        return true;
    }
    token_make(canary.token);
    step_status(task, "Sending and receiving on %s", canary.queue);
    bool proved = check_queue(&canary) && (canary.receiver = connector_open(task, canary.broker)) &&
                  (canary.sender = connector_open(task, canary.broker)) &&
                  run_and_clean_up(&canary);
    if (canary.receiver)
        openwire_close(canary.receiver);
    return proved || error_wrap(&task->error, "the canary %s on %s: %s",
                                task->error.kind == ERROR_UNCERTAIN ? "proved nothing" : "failed",
                                task_broker_name(task, canary.broker), task->error.text);
}

static bool run_step(Task *task, void *broker)
{
    return canary_run(task, *(const size_t *)broker);
}

Step canary_step(Task *task, size_t broker)
{
    size_t *argument = ARENA_NEW(task->arena, size_t);
    *argument = broker;
    /* Only the active broker can list its bridges, and both should have the same settings. */
    size_t active = active_broker(&task->now);
    SideEffects side_effects = side_effects_of(task, active != NO_BROKER   ? active
                                                     : broker != NO_BROKER ? broker
                                                                           : !task_host(task, 0));
    const char *skipped = why_skipped(task, side_effects);
    if (skipped || side_effects.risk)
        plan_note(task, TONE_WARNING, "canary", "%s", skipped ? skipped : side_effects.risk);
    return (Step){
        .id = "canary",
        .title = "Run the canary",
        .why = "An open port does not prove that the broker works",
        .command = arena_printf(
            task->arena, "OpenWire: send a persistent message to %s, receive it, remove the queue",
            queue_of(task)),
        .check = "The same message comes back",
        .run = run_step,
        .argument = argument,
    };
}

static bool plan(Task *task)
{
    size_t broker = active_broker(&task->planned);
    task->confirmation = NULL;
    plan_note(task, TONE_PLAIN, "target", "%s, the queue %s", task_broker_name(task, broker),
              queue_of(task));
    plan_effect(task, "Sends one test message through %s, and receives it again",
                task_broker_name(task, broker));
    plan_confirmation(task, "send the test message");
    plan_outage(task, 0, "other clients are not disturbed");
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost: the canary consumes only its own message");
    plan_step(task, canary_step(task, broker));
    return true;
}

static void report(Task *task)
{
    size_t broker = active_broker(&task->planned);
    if (task_succeeded(task))
        report_result(task, TONE_GOOD, "%s stored the test message, and delivered it",
                      task_broker_name(task, broker));
}

const Action ACTION_CANARY = {
    .name = "canary",
    .help = "Check that a test message is stored and delivered",
    .example = "canary",
    .guards = (const Guard *const[]){&GUARD_ROLES_KNOWN, &GUARD_ONE_ACTIVE, &GUARD_UNCONTESTED,
                                     &GUARD_TRANSPORT, &GUARD_SAME_BROKER, &GUARD_COPIES, NULL},
    .plan = plan,
    .report = report,
};

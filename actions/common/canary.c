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

#define USUAL_QUEUE "amqtop.canary"
#define TOKEN_PROPERTY "amqtopCanary"

enum {
    FLIGHT_LIMIT = 10 * SECOND,
    DEEPEST_QUEUE = 100, /* a selector does not see far past other messages */
};

typedef struct {
    Task *task;
    size_t broker;
    const char *queue, *fence;
    char token[TOKEN_SIZE];
    Tristate existed;            /* the queue, before */
    OpenWire *sender, *receiver; /* a broker that blocks the one still answers the other */
    bool entered, sent;
    JmsId received;
    Millis stored_in, back_in;
    bool only_canaries; /* the queue was seen to hold nothing else */
} Flight;

static const char *queue_of(const Task *task)
{
    return task->pair->canary_queue ? task->pair->canary_queue : USUAL_QUEUE;
}

/* How far beyond its own queue the canary would reach. Each is a sentence, or NULL. */
typedef struct {
    const char *harm; /* other consumers would get it, or other messages would move */
    const char *risk; /* they might get it */
} Reach;

static const char *bridge_of(Task *task, size_t broker)
{
    Error earlier = task->error;
    const JmxBroker *managed =
        broker == active_broker(&task->now) ? mbeans_open(task, broker) : NULL;
    task->error = earlier;
    if (managed)
        return broker_bridge(task, managed);
    return task_installation(task, broker)->xml.routing.network_connectors.count
               ? arena_printf(task->arena, "%s has a network connector",
                              task_broker_name(task, broker))
               : NULL;
}

static Reach reach_of(Task *task, size_t broker)
{
    Arena *arena = task->arena;
    const char *queue = queue_of(task), *name = task_broker_name(task, broker);
    SendEffects effects = broker_send_effects(task, &(JmxBroker){broker, .name = name},
                                              (DestinationName){DESTINATION_QUEUE, queue});
    if (effects.copies.count || !effects.kept)
        return (Reach){
            .harm = arena_printf(arena, "%s would pass a message for %s on to %s", name, queue,
                                 effects.copies.count ? str_join(arena, effects.copies, ", ")
                                                      : "no queue")};
    const char *bridge = bridge_of(task, broker);
    /* A consumer is demand whatever its selector, and only the usual queue has no other message. */
    if (bridge && !str_equal(queue, USUAL_QUEUE))
        return (Reach){.harm = arena_printf(arena,
                                            "%s, so a consumer on %s may draw that broker's "
                                            "messages over",
                                            bridge, queue)};
    if (bridge)
        return (Reach){.risk = arena_printf(arena,
                                            "%s. The canary may cross if that forwards %s, or has "
                                            "a consumer for it",
                                            bridge, queue)};
    return (Reach){.risk = effects.unknown ? arena_printf(arena,
                                                          "The broker may copy the canary to other "
                                                          "queues: %s",
                                                          effects.unknown)
                                           : NULL};
}

static bool stays_in_its_queue(Task *task)
{
    size_t active = active_broker(&task->now);
    const char *harm = active == NO_BROKER ? NULL : reach_of(task, active).harm;
    return !harm || TASK_FAIL(task, "%s. Name another queue with -o canary_queue=QUEUE", harm);
}

static const Guard GUARD_COPIES = {"copies", GUARD_PLAN, stays_in_its_queue, true};

/* A procedure goes on without the canary, where the action of that name asks its guard. */
static const char *why_left_out(Task *task, Reach reach)
{
    if (!reach.harm || str_equal(task->request->action->name, "canary"))
        return NULL;
    return arena_printf(task->arena, "No canary is sent: %s. canary_queue names another queue",
                        reach.harm);
}

static Deadline in_time(const Flight *flight)
{
    return task_deadline(flight->task, FLIGHT_LIMIT);
}

static bool survey(Flight *flight)
{
    Task *task = flight->task;
    const Inventory *lists = mbeans_inventory(&task->now, flight->broker);
    if (!lists || !lists->has_destinations)
        return true;
    const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, flight->broker,
                                                    DESTINATION_QUEUE, flight->queue);
    flight->existed = row ? YES : lists->caveat ? TRI_UNKNOWN : NO;
    flight->fence = queue_wildcard_filter(task->arena, lists, flight->queue);
    return !row || row->destination->depth <= DEEPEST_QUEUE ||
           TASK_FAIL(task, "%s holds %s; set canary_queue to a queue of its own", flight->queue,
                     format_plural(task->arena, row->destination->depth, "message"));
}

static bool listen_for_it(Flight *flight)
{
    Task *task = flight->task;
    const char *own = arena_printf(task->arena, TOKEN_PROPERTY " = '%s'", flight->token);
    flight->entered =
        openwire_consume(flight->receiver, flight->queue, own, 1, in_time(flight), &task->error);
    return flight->entered ||
           error_wrap(&task->error, "cannot use %s (canary_queue names another): %s", flight->queue,
                      task->error.text);
}

/* In a transaction, so that a send which is blocked now cannot arrive later. It has no expiry,
 * which would make a dead letter, and the lowest priority, which keeps it last. */
static bool send_it(Flight *flight)
{
    Task *task = flight->task;
    JmsMessage message = {JMS_PLAIN, .destination = jms_queue(flight->queue), .persistent = true,
                          .timestamp = clock_wall(),
                          .properties = properties_with_text(task->arena, (ByteSpan){0},
                                                             TOKEN_PROPERTY, flight->token)};
    Deadline deadline = in_time(flight);
    openwire_begin(flight->sender);
    flight->sent = openwire_send(flight->sender, &message, deadline, &task->error) &&
                   openwire_commit(flight->sender, deadline, &task->error);
    if (!flight->sent && task->error.kind == ERROR_TIMEOUT)
        return TASK_FAIL(task, "it took no message in %s: its store or memory may be full, or hung",
                         format_duration(task->arena, FLIGHT_LIMIT));
    return flight->sent;
}

static bool receive_it(Flight *flight)
{
    Task *task = flight->task;
    JmsMessage message;
    ReceiveResult result =
        openwire_receive(flight->receiver, &message, in_time(flight), &task->error);
    if (result == RECEIVE_TIMEOUT)
        return TASK_FAIL(task,
                         "it took the message and did not deliver it in %s: is %s paused, or "
                         "has it another consumer?",
                         format_duration(task->arena, FLIGHT_LIMIT), flight->queue);
    if (result == RECEIVE_MESSAGE)
        flight->received = jms_id_copy(task->arena, &message.id);
    return result == RECEIVE_MESSAGE;
}

static bool fly(Flight *flight)
{
    Millis began = clock_now();
    if (!send_it(flight))
        return false;
    flight->stored_in = clock_now() - began;
    bool received = receive_it(flight);
    flight->back_in = clock_now() - began;
    return received;
}

/* A broker that is short of memory ends a browse early. Only reaching this canary, which is last,
 * shows that there is nothing else. */
static bool holds_only_canaries(const Flight *flight)
{
    Deadline deadline = deadline_in(FLIGHT_LIMIT, NULL);
    Error error;
    JmsMessage message;
    bool reached = false;
    if (!openwire_browse(flight->sender, flight->queue, flight->fence, deadline, &error))
        return false;
    for (ReceiveResult result;
         (result = openwire_receive(flight->sender, &message, deadline, &error)) != RECEIVE_END;) {
        const char *token =
            result == RECEIVE_MESSAGE
                ? properties_text(flight->task->arena, message.properties, TOKEN_PROPERTY)
                : NULL;
        if (!token)
            return false;
        reached = reached || str_equal(token, flight->token);
    }
    return reached;
}

static bool acknowledge(Flight *flight)
{
    Acknowledgement ack = {ACK_INDIVIDUAL, .last = &flight->received};
    return openwire_ack(flight->receiver, ack, deadline_in(FLIGHT_LIMIT, NULL),
                        &flight->task->error);
}

/* Why the queue stays, or NULL once it has gone. */
static const char *clear_away(Flight *flight)
{
    Deadline deadline = deadline_in(FLIGHT_LIMIT, NULL);
    Error error;
    if (flight->existed != NO && !str_equal(flight->queue, USUAL_QUEUE))
        return flight->existed == YES ? "it was there before" : "it may have been there before";
    if (flight->sent ? !flight->only_canaries : flight->existed != NO)
        return "it may hold messages that are not canaries";
    if (openwire_stop_consumer(flight->receiver, deadline, &error) &&
        openwire_remove_queue(flight->receiver, flight->queue, deadline, &error))
        return NULL;
    return arena_strdup(flight->task->arena, error.text);
}

typedef struct {
    const char *directory; /* as `status` has it; NULL if it is unknown or there is none */
    const char *words;
} ProvedStore;

static ProvedStore store_by_xml(Arena *arena, const BrokerXml *xml, const char *queue)
{
    if (xml->adapter == ADAPTER_JDBC)
        return (ProvedStore){NULL, "the JDBC store"};
    if (xml->adapter == ADAPTER_MEMORY)
        return (ProvedStore){NULL, "no store: this broker keeps messages in memory"};
    if (xml->adapter == ADAPTER_KAHADB && xml->store)
        return (ProvedStore){".", arena_printf(arena, "the store %s", xml->store)};
    bool ambiguous = false;
    const StoreFilter *filter = mkahadb_choose(xml->filters, DESTINATION_QUEUE, queue, &ambiguous);
    if (!filter || ambiguous)
        return (ProvedStore){0};
    StoreName name = mkahadb_directory(filter, DESTINATION_QUEUE, queue);
    const char *label = filter->pattern           ? filter->pattern
                        : filter->per_destination ? "made for this queue"
                                                  : "everything else";
    return (ProvedStore){arena_strdup(arena, name.text),
                         arena_printf(arena, "the store %s (%s), and no other", name.text, label)};
}

/* Jolokia tells only while the queue exists. */
static ProvedStore find_store(const Flight *flight)
{
    Task *task = flight->task;
    const ProcessTable *table = task->now.observed[flight->broker].table;
    ProvedStore proved = {0};
    if (table && table->installation)
        proved = store_by_xml(task->arena, &table->installation->xml, flight->queue);
    if (proved.words)
        return proved;
    const DestinationRow *row =
        task_refresh(task, REFRESH_LISTS)
            ? catalog_destination(task->now.snapshot->catalog, flight->broker, DESTINATION_QUEUE,
                                  flight->queue)
            : NULL;
    if (!row || !row->store || row->store_ambiguous)
        return (ProvedStore){NULL, "the store of that queue, which could not be named"};
    return (ProvedStore){arena_strdup(task->arena, row->store->directory),
                         arena_printf(task->arena, "the store %s", row->store->path)};
}

static void tell(const Flight *flight, ProvedStore store, const char *why_kept)
{
    Task *task = flight->task;
    const char *name = task_broker_name(task, flight->broker);
    step_note(task, TONE_GOOD, "%s serves on %s: latency %" PRId64 " ms, stored in %" PRId64 " ms",
              name, openwire_address(flight->sender), flight->back_in, flight->stored_in);
    step_note(task, TONE_PLAIN, "That proves %s", store.words);
    json_begin_object(&task->json, "canary");
    json_put_text(&task->json, "broker", name);
    json_put_text(&task->json, "address", openwire_address(flight->sender));
    json_put_text(&task->json, "queue", flight->queue);
    json_put_number(&task->json, "latency_ms", flight->back_in);
    json_put_number(&task->json, "stored_ms", flight->stored_in);
    json_put_text(&task->json, "store", store.directory);
    json_put_flag(&task->json, "queue_removed", tristate(!why_kept));
    json_end_object(&task->json);
}

static bool fly_and_tidy(Flight *flight)
{
    Task *task = flight->task;
    bool proved = listen_for_it(flight) && fly(flight);
    ProvedStore store = proved ? find_store(flight) : (ProvedStore){0};
    flight->only_canaries = flight->sent && holds_only_canaries(flight);
    openwire_close(flight->sender);
    proved = proved && acknowledge(flight);
    const char *why_kept = flight->entered ? clear_away(flight) : NULL;
    if (proved)
        tell(flight, store, why_kept);
    if (why_kept)
        step_note(task, TONE_WARNING, "%s was not removed%s: %s", flight->queue,
                  flight->sent && !proved ? ", and may hold the canary" : "", why_kept);
    return proved;
}

bool canary_run(Task *task, size_t broker)
{
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    Flight flight = {task, broker == NO_BROKER ? active_broker(&task->now) : broker,
                     .queue = queue_of(task)};
    if (flight.broker == NO_BROKER)
        return TASK_FAIL(task, "the canary needs one broker that serves: %s",
                         task->now.snapshot->reason);
    Reach reach = reach_of(task, flight.broker);
    const char *left_out = why_left_out(task, reach);
    if (left_out || reach.risk)
        step_note(task, TONE_WARNING, "%s", left_out ? left_out : reach.risk);
    if (left_out)
        return true;
    token_make(flight.token);
    step_status(task, "Sending and receiving on %s", flight.queue);
    bool proved = survey(&flight) && (flight.receiver = connector_open(task, flight.broker)) &&
                  (flight.sender = connector_open(task, flight.broker)) && fly_and_tidy(&flight);
    if (flight.receiver)
        openwire_close(flight.receiver);
    if (!proved && task->error.kind == ERROR_UNCERTAIN)
        return error_wrap(&task->error, "the canary proved nothing on %s: %s",
                          task_broker_name(task, flight.broker), task->error.text);
    return proved ||
           FAIL(&task->error, task->error.kind == ERROR_CANCELLED ? ERROR_CANCELLED : ERROR_FAILED,
                "the canary failed on %s: %s", task_broker_name(task, flight.broker),
                task->error.text);
}

static bool run_step(Task *task, void *broker)
{
    return canary_run(task, *(const size_t *)broker);
}

Step canary_step(Task *task, size_t broker)
{
    size_t *argument = ARENA_NEW(task->arena, size_t);
    *argument = broker;
    /* The broker that serves now knows the bridges, and both should have the same settings. */
    size_t active = active_broker(&task->now);
    Reach reach = reach_of(task, active != NO_BROKER   ? active
                                 : broker != NO_BROKER ? broker
                                                       : !task_host(task, 0));
    const char *left_out = why_left_out(task, reach);
    if (left_out || reach.risk)
        plan_note(task, TONE_WARNING, "canary", "%s", left_out ? left_out : reach.risk);
    return (Step){
        .id = "canary",
        .title = "Run the canary",
        .why = "An open port is no proof that a broker serves",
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
    task->word = NULL;
    plan_note(task, TONE_PLAIN, "target", "%s, the queue %s", task_broker_name(task, broker),
              queue_of(task));
    plan_note(task, TONE_PLAIN, "lost", "nothing: it takes only its own message");
    plan_step(task, canary_step(task, broker));
    return true;
}

static const Guard *const GUARDS[] = {&GUARD_ROLES_KNOWN,
                                      &GUARD_ONE_ACTIVE,
                                      &GUARD_UNCONTESTED,
                                      &GUARD_TRANSPORT,
                                      &GUARD_SAME_BROKER,
                                      &GUARD_COPIES,
                                      NULL};

const Action ACTION_CANARY = {
    .name = "canary",
    .help = "Check that a test message is stored and delivered",
    .example = "canary",
    .guards = GUARDS,
    .plan = plan,
};

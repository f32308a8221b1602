/* `disconnect`: closes one client's connection, so that the broker takes back what that client
 * holds.
 *
 * A client id outlives its connection: a client with the failover transport is back within moments,
 * under the same id. So the plan is for one socket, which is known by its remote address. That
 * address is in the name of the MBean that is stopped, unless the broker is set to leave it out. */
#include <string.h>
#include <sys/param.h>

#include "actions/clients/clients.h"
#include "actions/clients/connections.h"
#include "actions/engine/guards.h"
#include "probes/base/format.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"

enum {
    BROWSE_PAGE = 400,        /* the default maxBrowsePageSize */
    BROWSE_BYTES = 16 << 20,  /* the most that a plan makes the broker page in for one queue */
    BROWSED_QUEUES = 10,      /* at most */
    IDS_SHOWN = 5,            /* the JSON has them all */
    STOP_LIMIT = 2 * MINUTE,  /* stop() returns once the broker has taken everything back */
    RETURN_WAIT = 1 * SECOND, /* for a client that reconnects by itself */
};

typedef enum { HELD_QUEUE, HELD_DURABLE, HELD_TOPIC } HeldKind;

/* What the client's consumers hold of one queue or subscription. */
typedef struct {
    HeldKind kind;
    const char *destination, *subscription;
    Number messages;
    Strings ids;      /* empty unless they are known */
    Number exhausted; /* of `ids`: those that one more redelivery may dead-letter; or UNKNOWN */
} Held;

/* The task's state. */
typedef struct {
    const JmxBroker *broker;
    const ClientConnection *connection; /* as in the plan */
    const char *title;
    Strings connection_ids;
    ARRAY(Held) held;
    TemporaryDestinations temporary; /* that it owns, as of the latest check */
    bool may_own_more;               /* the owners of the temporary destinations are unknown */
    Tristate closed;
    const ClientConnection *successor; /* a new connection with the same client id; or NULL */
} Disconnect;

/* Finding the connection */

static bool is_named(Task *task, const Connections *all, const Client *client, const char *name)
{
    const char *scheme_end = client->address ? strstr(client->address, "://") : NULL;
    return str_equal(name, client->id) || str_equal(name, client->address) ||
           (scheme_end && str_equal(name, scheme_end + strlen("://"))) ||
           (str_starts(name, "ID:") &&
            strings_contain(connections_ids_of(task->arena, all, client), name));
}

static const ClientConnection *find_named(Task *task, const Connections *all)
{
    const char *name = task->request->operands.items->name;
    const ClientConnection *found = NULL;
    Strings addresses = {0}, names = {0};
    FOR_EACH (const ClientConnection, connection, all->clients->connections) {
        const Client *client = &connection->client;
        *ARRAY_PUSH(task->arena, names) = client_name(client);
        if (!is_named(task, all, client, name))
            continue;
        found = connection;
        *ARRAY_PUSH(task->arena, addresses) = client->address ? client->address : "?";
    }
    if (addresses.count == 1)
        return found;
    const char *caveat = all->clients->caveat;
    if (found)
        error_set(&task->error, ERROR_FAILED,
                  "%zu connections are named %.200s; give one of %.600s", addresses.count, name,
                  str_join(task->arena, addresses, ", "));
    else
        error_set(&task->error, ERROR_FAILED,
                  "the broker shows no connection with the client id or address %.200s; %s", name,
                  spelling_suggestion(task->arena, name, names,
                                      caveat ? caveat : "amqtop clients lists them"));
    return NULL;
}

/* Whether the planned connection is among `all`. Also finds its successor. */
static bool is_open(Disconnect *self, const Connections *all)
{
    const Client *planned = &self->connection->client;
    bool open = false;
    self->successor = NULL;
    FOR_EACH (const ClientConnection, connection, all->clients->connections) {
        bool same_id = str_equal(connection->client.id, planned->id);
        if (same_id && str_equal(connection->client.address, planned->address))
            open = true;
        else if (same_id && planned->id)
            self->successor = connection;
    }
    return open;
}

static bool owns(const Disconnect *self, const char *temporary)
{
    const char *colon = strrchr(temporary, ':');
    FOR_EACH (const char *const, id, self->connection_ids)
        if (colon && str_after(temporary, *id) == colon)
            return true;
    return false;
}

static bool read_temporary(Task *task, Disconnect *self)
{
    TemporaryDestinations all = {0};
    if (!jolokia_read_temporary(self->broker->jolokia, self->broker->stats, task->arena, &all,
                                task_timeout(task, MBEAN_LIMIT), &task->error))
        return false;
    self->temporary = (TemporaryDestinations){0};
    FOR_EACH (const TemporaryDestination, each, all)
        if (owns(self, each->name))
            *ARRAY_PUSH(task->arena, self->temporary) = *each;
    self->may_own_more = all.count && !self->connection_ids.count;
    return true;
}

static Number temporary_messages(const Disconnect *self)
{
    Number sum = 0;
    FOR_EACH (const TemporaryDestination, each, self->temporary)
        sum = number_add(sum, each->depth);
    return sum;
}

/* Guards */

static bool is_same_connection(Task *task)
{
    Disconnect *self = task->state;
    Connections now;
    if (!connections_read(task, self->broker, false, &now))
        return false;
    if (is_open(self, &now))
        return true;
    if (!self->successor)
        return TASK_FAIL(task, "%s has disconnected since the plan was made", self->title);
    return TASK_FAIL(task,
                     "the connection in the plan has closed, and another one, from %.100s, now has "
                     "the client id %.200s; run the command again for a new plan",
                     self->successor->client.address, self->successor->client.id);
}

/* Subscribing to a temporary queue makes the subscriber its owner, so amqtop cannot even browse it
 * without changing it. */
static bool loses_no_temporary_messages(Task *task)
{
    Disconnect *self = task->state;
    return read_temporary(task, self) &&
           (temporary_messages(self) == 0 ||
            TASK_FAIL(task,
                      "the temporary queues of %s hold %s, which the broker deletes with the "
                      "connection, and which cannot be saved",
                      self->title, task_messages(task, temporary_messages(self))));
}

static const Guard GUARD_SAME_CONNECTION = {"same-connection", GUARD_PLAN, is_same_connection,
                                            false};
static const Guard GUARD_TEMPORARY = {"temporary-queues", GUARD_PLAN, loses_no_temporary_messages,
                                      true};

/* What the client holds */

static bool is_of_client(const Disconnect *self, const ClientConsumer *consumer)
{
    return consumer->client.id && str_equal(consumer->client.id, self->connection->client.id);
}

static void add_held(Task *task, Disconnect *self, const ClientConsumer *consumer)
{
    HeldKind kind = consumer->kind == DESTINATION_QUEUE ? HELD_QUEUE
                    : consumer->subscription            ? HELD_DURABLE
                                                        : HELD_TOPIC;
    Number messages = number_add(consumer->unacked, kind == HELD_TOPIC ? consumer->pending : 0);
    FOR_EACH (Held, held, self->held)
        if (held->kind == kind && str_equal(held->destination, consumer->destination) &&
            str_equal(held->subscription, consumer->subscription)) {
            held->messages = number_add(held->messages, messages);
            return;
        }
    *ARRAY_PUSH(task->arena, self->held) =
        (Held){kind, consumer->destination, consumer->subscription, messages, .exhausted = UNKNOWN};
}

/* In a longer queue, the messages that wait fill the browse before those in flight. */
static bool is_cheap_to_browse(const QueueStats *stats)
{
    return known(stats->depth) && stats->depth <= BROWSE_PAGE && known(stats->stored_bytes) &&
           stats->stored_bytes <= MIN(BROWSE_BYTES, stats->memory_limit / 2);
}

/* The client's messages are among those that the queue has ever dispatched. So if those are as many
 * as it holds, and nobody else holds any, they are its messages. */
static void identify_messages(Task *task, const Disconnect *self, Held *held)
{
    const Inventory *inventory = self->broker->inventory;
    const Destination *row = inventory ? inventory_find_queue(inventory, held->destination) : NULL;
    QueueStats stats;
    DispatchedIds ids = {0};
    if (row && task->now.snapshot->contested != YES &&
        mbeans_queue_stats(task, &(JmxQueue){row->name, self->broker, row}, QUEUE_STATS_BASIC,
                           &stats) &&
        stats.in_flight == held->messages && is_cheap_to_browse(&stats) &&
        jolokia_read_dispatched(self->broker->jolokia, row, task->arena, &ids,
                                task_timeout(task, MBEAN_LIMIT), &task->error) &&
        (Number)ids.all.count == held->messages) {
        held->ids = ids.all;
        held->exhausted = (Number)ids.exhausted.count;
    }
    task->error = (Error){0};
}

static void find_held(Task *task, Disconnect *self, const Clients *clients)
{
    FOR_EACH (const ClientConsumer, consumer, clients->consumers)
        if (is_of_client(self, consumer) && !owns(self, consumer->destination) &&
            !str_starts(consumer->destination, "ActiveMQ.Advisory."))
            add_held(task, self, consumer);
    size_t browsed = 0;
    FOR_EACH (Held, held, self->held)
        if (held->kind == HELD_QUEUE && held->messages > 0 && browsed++ < BROWSED_QUEUES)
            identify_messages(task, self, held);
}

static Number count_held(const Disconnect *self, HeldKind kind)
{
    Number sum = 0;
    FOR_EACH (const Held, held, self->held)
        sum = number_add(sum, held->kind == kind ? held->messages : 0);
    return sum;
}

static Number count_redelivered(const Disconnect *self)
{
    return number_add(count_held(self, HELD_QUEUE), count_held(self, HELD_DURABLE));
}

/* The plan */

static void plan_ids(Task *task, const Held *held)
{
    for (size_t i = 0; i < held->ids.count && i < IDS_SHOWN; i++)
        plan_note(task, TONE_PLAIN, "", "%s", held->ids.items[i]);
    note_left_out(task, plan_note, TONE_PLAIN, held->ids.count, IDS_SHOWN);
    if (!held->ids.count)
        plan_note(task, TONE_PLAIN, "",
                  "The broker does not show which; usually they are among the oldest");
}

static void plan_held(Task *task, const Held *held)
{
    const char *messages = task_messages(task, held->messages);
    if (held->kind == HELD_TOPIC)
        plan_note(task, TONE_PLAIN, "dropped", "the subscription to the topic %s, with %s",
                  held->destination, messages);
    else if (held->kind == HELD_DURABLE)
        plan_note(task, TONE_PLAIN, "redelivered",
                  "%s of the durable subscription %s to %s, when the client is back", messages,
                  held->subscription, held->destination);
    else
        plan_note(task, TONE_PLAIN, "redelivered", "%s of the queue %s", messages,
                  held->destination);
    if (held->kind != HELD_TOPIC && held->messages)
        plan_ids(task, held);
}

static void put_held(JsonOut *json, Arena *arena, const Held *held)
{
    json_begin_object(json, NULL);
    json_put_text(json, "destination",
                  arena_printf(arena, "%s://%s", held->kind == HELD_QUEUE ? "queue" : "topic",
                               held->destination));
    json_put_text(json, "subscription", held->subscription);
    json_put_number(json, "messages", held->messages);
    json_put_flag(json, "redelivered", tristate(held->kind != HELD_TOPIC));
    if (held->ids.count || !held->messages)
        json_put_texts(json, "ids", held->ids);
    else
        json_put_null(json, "ids");
    json_end_object(json);
}

/* A dry run has no report, and the audit log should have this even if the step fails. */
static void put_plan(Task *task, const Disconnect *self)
{
    JsonOut *json = &task->json;
    json_put_text(json, "client_id", self->connection->client.id);
    json_put_text(json, "address", self->connection->client.address);
    json_put_number(json, "redelivered", count_redelivered(self));
    json_put_number(json, "transactions", self->connection->transactions);
    json_put_number(json, "temporary_messages", temporary_messages(self));
    json_begin_array(json, "held");
    FOR_EACH (const Held, held, self->held)
        put_held(json, task->arena, held);
    json_end_array(json);
}

static void plan_redelivery_risk(Task *task, const Disconnect *self)
{
    Number exhausted = 0;
    bool all_known = true;
    FOR_EACH (const Held, held, self->held) {
        exhausted += known(held->exhausted) ? held->exhausted : 0;
        all_known &= held->kind == HELD_TOPIC || !held->messages || known(held->exhausted);
    }
    if (exhausted)
        plan_risk(task, TONE_CRITICAL, "dead letters",
                  "%s had %d redeliveries or more, so a transacted Java consumer will by default "
                  "dead-letter them unread",
                  task_messages(task, exhausted), DEFAULT_REDELIVERIES);
    if (count_redelivered(self))
        plan_risk(task, TONE_WARNING, "redelivery", "Work that it has begun may be done twice%s",
                  all_known ? "" : ", and a message at its redelivery limit is dead-lettered");
    else
        plan_risk(task, TONE_PLAIN, "redelivery", "It holds no message that would be redelivered");
}

static bool is_bridge(const Disconnect *self, const Clients *clients)
{
    const Client *client = &self->connection->client;
    FOR_EACH (const ClientConsumer, consumer, clients->consumers)
        if (consumer->network && is_of_client(self, consumer))
            return true;
    FOR_EACH (const NetworkBridge, bridge, clients->bridges)
        if (bridge->inbound && bridge->address && str_equal(bridge->address, client->address))
            return true;
    return client->id && str_ends(client->id, "_outbound");
}

static void plan_losses(Task *task, const Disconnect *self, const Clients *clients)
{
    Number topics = 0, transactions = self->connection->transactions;
    FOR_EACH (const Held, held, self->held)
        topics += held->kind == HELD_TOPIC;
    if (topics)
        plan_risk(task, TONE_WARNING, "non-durable",
                  "Ends %s, with %s, and it misses all that is published until it is back",
                  format_plural(task->arena, topics, "non-durable subscription"),
                  task_messages(task, count_held(self, HELD_TOPIC)));
    if (self->held.count && str_equal(self->connection->client.protocol, "stomp"))
        plan_risk(task, TONE_WARNING, "unread",
                  "With ack:auto, which JMX does not show, what was sent to it and is still unread "
                  "may be lost");
    if (self->temporary.count)
        plan_risk(
            task, temporary_messages(self) ? TONE_CRITICAL : TONE_WARNING, "temporary",
            "Deletes its %s, with %s; replies to them are lost",
            format_plural(task->arena, (Number)self->temporary.count, "temporary destination"),
            task_messages(task, temporary_messages(self)));
    if (self->may_own_more)
        plan_risk(task, TONE_UNKNOWN, "temporary",
                  "Deletes its temporary destinations; whether it has any is unknown");
    if (transactions)
        plan_risk(task, TONE_WARNING, "transactions",
                  "Rolls back its %s, with their sends; a prepared one stays",
                  format_plural(task->arena, transactions, "open transaction"));
    if (is_bridge(self, clients))
        plan_risk(task, TONE_CRITICAL, "bridge",
                  "It is a network bridge: forwarding stops until that reconnects");
    if (self->connection->client.own)
        plan_risk(task, TONE_CRITICAL, "amqtop", "It is another amqtop, whose action will fail");
}

/* Closing the connection */

static JmxChange stop_operation(const Disconnect *self)
{
    return (JmxChange){self->connection->mbean, .operation = "stop()"};
}

/* stop() removes the connection's MBeans by itself, so the witness is that the broker has also
 * removed its consumers and producers. A client that fails over gives its new ones the old ids. */
static bool has_endpoints(const Disconnect *self, const Connections *now)
{
    FOR_EACH (const ConnectionId, id, now->ids)
        if (strings_contain(self->connection_ids, id->connection_id))
            return !self->successor;
    return false;
}

static bool await_closing(Task *task, Disconnect *self)
{
    Deadline deadline = task_timeout(task, MBEAN_LIMIT);
    do {
        Connections now;
        wait_for(-1, 0, task_deadline(task, RETURN_WAIT));
        if (!connections_read(task, self->broker, false, &now))
            return false;
        self->closed = tristate(!is_open(self, &now) && !has_endpoints(self, &now));
    } while (self->closed == NO && deadline_left(deadline));
    return true;
}

static bool close_connection(Task *task, void *argument)
{
    Disconnect *self = argument;
    JmxChange change = stop_operation(self);
    JmxResult result;
    bool accepted = mbeans_change(task, self->broker, &change, true, STOP_LIMIT, &result);
    if (!accepted && result.untouched)
        return task->error.kind == ERROR_FAILED &&
               error_wrap(&task->error, "%s may have just disconnected by itself: %s", self->title,
                          task->error.text);
    Error reply = task->error;
    self->closed = TRI_UNKNOWN;
    if (!await_closing(task, self))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker was told to close the connection, and the result could not be read "
                    "back: %s. Check with amqtop clients",
                    task->error.text);
    task->error = self->closed == YES ? (Error){0} : reply;
    return self->closed == YES ||
           (accepted && TASK_FAIL(task,
                                  "the broker accepted the call, but still has the connection or "
                                  "the consumers of %s; see its log",
                                  self->title));
}

static bool plan(Task *task)
{
    Disconnect *self = task->state;
    Connections all;
    self->closed = NO;
    self->broker = mbeans_open(task, active_broker(&task->now));
    if (!self->broker || !connections_read(task, self->broker, true, &all) ||
        !(self->connection = find_named(task, &all)))
        return false;
    const Client *client = &self->connection->client;
    self->title = client_title(task->arena, client);
    self->connection_ids = connections_ids_of(task->arena, &all, client);
    if (!read_temporary(task, self))
        return false;
    find_held(task, self, all.clients);

    plan_effect(task, "Disconnects %s; %s will be redelivered", self->title,
                task_messages(task, count_redelivered(self)));
    plan_redelivery_risk(task, self);
    plan_losses(task, self, all.clients);
    plan_outage(task, UNKNOWN, "this client alone, until it reconnects");
    plan_confirmation(task, "close its connection");
    plan_note(task, TONE_PLAIN, "connection", "%s to %s%s%s",
              client->address ? client->address : "?", self->broker->name,
              client->protocol ? ", over " : "", client->protocol ? client->protocol : "");
    FOR_EACH (const Held, held, self->held)
        plan_held(task, held);
    FOR_EACH (const TemporaryDestination, each, self->temporary)
        plan_note(task, TONE_PLAIN, "deleted", "the temporary destination %s, with %s", each->name,
                  task_messages(task, each->depth));
    put_plan(task, self);
    JmxChange change = stop_operation(self);
    plan_step(task, (Step){"disconnect", "Close the connection",
                           .command = jolokia_describe(task->arena, &change),
                           .check = "the broker has neither the connection nor its consumers and "
                                    "producers",
                           close_connection, self});
    return true;
}

static void report(Task *task)
{
    const Disconnect *self = task->state;
    const char *back =
        self->closed == YES && self->successor ? self->successor->client.address : NULL;
    json_put_flag(&task->json, "closed", self->closed);
    json_put_text(&task->json, "reconnected_from", back);
    if (self->closed != YES)
        return;
    report_result(task, TONE_GOOD, "Disconnected %s, which held %s at the time of the plan%s",
                  self->title, task_messages(task, count_redelivered(self)),
                  back ? "; it has reconnected" : "");
    if (back) {
        report_note(task, TONE_PLAIN, "connection", "%s now has the client id", back);
        report_next(task, NULL, "If it gets stuck again, restart the application");
    } else {
        report_next(task, NULL, "If the client should run, see that it reconnects, or restart it");
    }
}

const Action ACTION_DISCONNECT = {
    .name = "disconnect",
    .help = "Close a client's connection, freeing its messages",
    .example = "disconnect billing-1",
    .operand = OPERAND_CLIENT,
    .guards =
        (const Guard *const[]){MESSAGE_GUARDS, &GUARD_SAME_CONNECTION, &GUARD_TEMPORARY, NULL},
    .state_size = sizeof(Disconnect),
    .plan = plan,
    .report = report,
};

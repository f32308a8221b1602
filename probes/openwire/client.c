#include "probes/openwire/client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/debug_log.h"
#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/properties.h"
#include "probes/openwire/protocol.h"

enum {
    OUR_VERSION = 12,
    OLDEST_VERSION = 10, /* ActiveMQ 5.9 */
    /* After this, the broker releases the messages of an amqtop that has died. */
    INACTIVITY = 30 * SECOND,
    MIN_KEEP_ALIVE = 50,
    CLOSE_TIMEOUT = 2 * SECOND,
    BROWSE_PREFETCH = 200,
    MAX_PREFETCH = INT16_MAX - 1,
    STANDARD_ACK = 2,
};

#define QUEUE_ADVISORIES "ActiveMQ.Advisory.Queue"

/* An option that is left out is off: tight encoding, the cache and stack traces. */
static void send_wire_format(OpenWire *client)
{
    ByteSpan options =
        properties_with_long(client->arena, (ByteSpan){0}, "MaxInactivityDuration", INACTIVITY);
    options = properties_with_long(client->arena, options, "MaxInactivityDurationInitalDelay",
                                   INACTIVITY);
    options = properties_with_true(client->arena, options, "TcpNoDelayEnabled");
    Buf *frame = &client->command;
    loose_begin_length(frame, 4);
    loose_add_integer(frame, TYPE_WIRE_FORMAT_INFO, 1);
    buf_add_text(frame, "ActiveMQ");
    loose_add_integer(frame, OUR_VERSION, 4);
    loose_add_bytes(frame, options);
    protocol_post(client);
}

static bool await_broker_info(OpenWire *client, Deadline deadline, Error *error)
{
    while (!client->has_broker_info && deadline_left(deadline))
        if (!protocol_receive(client, deadline, error) && error->kind != ERROR_TIMEOUT)
            return false;
    if (!client->has_broker_info)
        return FAIL(error, ERROR_TIMEOUT, "%s is open, and no broker answers on it",
                    client->address);
    return client->version >= OLDEST_VERSION ||
           FAIL(error, ERROR_MALFORMED, "%s speaks OpenWire %d, and amqtop needs %d or later",
                client->address, client->version, OLDEST_VERSION);
}

static bool check_identity(const OpenWire *client, const char *expected, Error *error)
{
    return !expected || str_equal(expected, client->broker_id) ||
           FAIL(error, ERROR_FAILED,
                "%s leads to another broker than Jolokia does, or it has just restarted; check "
                "`transport` and `transport_via`",
                client->address);
}

static bool explain_login(const OpenWire *client, const char *user, Error *error)
{
    if (!user)
        return FAIL(error, ERROR_LOGIN, "%s needs a login; set broker_user and broker_password_env",
                    client->address);
    return FAIL(error, ERROR_LOGIN,
                "%s refused the login of %s; set broker_user and broker_password_env",
                client->address, user);
}

static bool log_in(OpenWire *client, const OpenWireTarget *target, Deadline deadline, Error *error)
{
    Buf *command = protocol_begin(client, TYPE_CONNECTION_INFO);
    protocol_add_id(client, TYPE_CONNECTION_ID);
    loose_add_text(command, target->client_id ? target->client_id : client->id);
    loose_add_text(command, target->password);
    loose_add_text(command, target->user);
    loose_add_nulls(command, 7); /* no broker path, no flag, no address */
    if (!protocol_request(client, deadline, error))
        return error->kind == ERROR_FORBIDDEN && explain_login(client, target->user, error);
    protocol_begin(client, TYPE_SESSION_INFO);
    protocol_add_id(client, TYPE_SESSION_ID);
    protocol_post(client);
    return true;
}

static bool start(OpenWire *client, const OpenWireTarget *target, Deadline deadline, Error *error)
{
    client->connection = connection_open(target, deadline, error);
    if (!client->connection)
        return error_wrap(error, "%s: %s", client->address, error->text);
    send_wire_format(client);
    if (!await_broker_info(client, deadline, error) ||
        !check_identity(client, target->broker_id, error))
        return false;
    Millis limit = client->inactivity > 0 ? MIN(client->inactivity, INACTIVITY) : INACTIVITY;
    connection_keep_alive(client->connection, MAX(limit / 3, MIN_KEEP_ALIVE));
    return log_in(client, target, deadline, error);
}

OpenWire *openwire_connect(const OpenWireTarget *target, Deadline deadline, Error *error)
{
    char token[TOKEN_SIZE];
    token_make(token);
    Arena *arena = arena_new();
    OpenWire *client = ARENA_NEW(arena, OpenWire);
    *client = (OpenWire){.arena = arena, .id = arena_printf(arena, "ID:%s", token)};
    client->address = arena_printf(arena, strchr(target->host, ':') ? "%s://[%s]:%d" : "%s://%s:%d",
                                   target->tls ? "ssl" : "tcp", target->host, target->port);
    Millis started = clock_now();
    bool connected = start(client, target, deadline, error);
    debug_log((DebugEvent){"openwire", client->address, started, .error = connected ? NULL : error},
              "connect");
    if (connected)
        return client;
    connection_close(client->connection);
    client->connection = NULL;
    openwire_free(client);
    return NULL;
}

bool openwire_is_open(const OpenWire *client)
{
    return !client->failure.kind;
}

const char *openwire_address(const OpenWire *client)
{
    return client->address;
}

const char *openwire_broker_id(const OpenWire *client)
{
    return client->broker_id;
}

void openwire_close(OpenWire *client)
{
    client->consumer = 0;
    protocol_drop_dispatches(client);
    if (!client->connection)
        return;
    client->failure.kind = ERROR_NONE;
    protocol_begin_removal(client, TYPE_CONNECTION_ID);
    if (protocol_request(client, deadline_in(CLOSE_TIMEOUT, NULL), &(Error){0})) {
        protocol_begin(client, TYPE_SHUTDOWN);
        protocol_post(client);
        connection_flush(client->connection);
    }
    connection_close(client->connection);
    client->connection = NULL;
    error_set(&client->failure, ERROR_UNREACHABLE, "the connection was ended");
}

void openwire_free(OpenWire *client)
{
    if (!client)
        return;
    openwire_close(client);
    free(client->current);
    arena_free(client->current_arena);
    buf_free(&client->command);
    buf_free(&client->reply_data);
    buf_free(&client->transaction);
    arena_free(client->arena);
}

bool openwire_list_prepared(OpenWire *client, Arena *arena, Xids *xids, Deadline deadline,
                            Error *error)
{
    Buf *command = protocol_begin(client, TYPE_TRANSACTION_INFO);
    protocol_add_id(client, TYPE_CONNECTION_ID);
    loose_add_nulls(command, 1); /* no transaction */
    loose_add_integer(command, TRANSACTION_RECOVER, 1);
    return protocol_request(client, deadline, error) &&
           (codec_read_xids(arena, bytes_of(&client->reply_data), xids) ||
            FAIL(error, ERROR_MALFORMED, "%s sent no readable list of its prepared transactions",
                 client->address));
}

/* Browsing */

bool openwire_stop_consumer(OpenWire *client, Deadline deadline, Error *error)
{
    return protocol_stop_consumer(client, deadline, error);
}

bool openwire_browse(OpenWire *client, const char *queue, const char *selector, Deadline deadline,
                     Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = BROWSE_PREFETCH,
                               .browsing = true};
    return protocol_start_consumer(client, options, deadline, error);
}

bool openwire_browse_with_prefetch(OpenWire *client, const char *queue, const char *selector,
                                   int count, Deadline deadline, Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = count, .browsing = true};
    bool started = protocol_start_consumer(client, options, deadline, error);
    client->window = started ? count : 0;
    return started;
}

/* A browser acknowledges messages only to be sent more. That removes nothing. */
static void refill_prefetch(OpenWire *client)
{
    if (client->unacknowledged < (client->window ? client->window : BROWSE_PREFETCH / 2))
        return;
    protocol_begin_ack(client, STANDARD_ACK, NULL, &client->current_id, client->unacknowledged);
    protocol_post(client);
    client->unacknowledged = 0;
}

static ReceiveResult take_dispatched_message(OpenWire *client, JmsMessage *message, Error *error)
{
    free(client->current);
    arena_free(client->current_arena);
    client->current_arena = arena_new();
    client->current = client->first;
    client->first = client->first->next;

    ByteSpan wire = {client->current->bytes, client->current->length};
    int type = loose_take_type(&wire);
    if (wire.data && type == TYPE_NULL) {
        client->browse_ended = client->browsing;
        return client->browse_ended ? RECEIVE_END : RECEIVE_TIMEOUT;
    }
    codec_take_message(&wire, client->current_arena, type, message);
    if (!wire.data) {
        error_set(error, ERROR_MALFORMED, "%s sent a message of %s that amqtop cannot read",
                  client->address, client->source.name);
        return RECEIVE_FAILED;
    }
    client->current_id = message->id;
    client->unacknowledged += client->browsing && !client->ack_removes;
    return RECEIVE_MESSAGE;
}

ReceiveResult openwire_receive(OpenWire *client, JmsMessage *message, Deadline deadline,
                               Error *error)
{
    if (client->browse_ended)
        return RECEIVE_END;
    if (deadline.cancel && wakeup_is_signalled(*deadline.cancel)) {
        error_set(error, ERROR_CANCELLED, "cancelled");
        return RECEIVE_FAILED;
    }
    if (client->consumer)
        refill_prefetch(client);
    while (!client->first) {
        Error cause;
        if (!protocol_check(client, error))
            return RECEIVE_FAILED;
        if (protocol_receive(client, deadline, &cause))
            continue;
        if (cause.kind == ERROR_TIMEOUT)
            return RECEIVE_TIMEOUT;
        *error = cause;
        return RECEIVE_FAILED;
    }
    return take_dispatched_message(client, message, error);
}

/* An advisory's attachment is a DestinationInfo, whose operation is 0 for an addition. */
static const char *queue_announced(Arena *arena, ByteSpan info)
{
    loose_expect(&info, loose_take_type(&info) == TYPE_DESTINATION_INFO);
    bytes_take(&info, LOOSE_COMMAND_HEAD);
    loose_take_object(&info);
    JmsDestination destination = loose_take_destination(&info, arena);
    return !loose_take_flag(&info) && destination.kind == JMS_QUEUE ? destination.name : NULL;
}

static bool subscribe_to_queue_advisories(OpenWire *client, Deadline deadline, Error *error)
{
    ConsumerOptions options = {
        {JMS_TOPIC, QUEUE_ADVISORIES}, .prefetch = MAX_PREFETCH, .synchronous = true};
    return protocol_start_consumer(client, options, deadline, error);
}

bool openwire_read_clock(OpenWire *client, WallTime *stamp, Deadline deadline, Error *error)
{
    *stamp = UNKNOWN;
    if (!subscribe_to_queue_advisories(client, deadline, error))
        return error->kind == ERROR_FORBIDDEN;
    for (JmsMessage advisory; client->first;)
        if (take_dispatched_message(client, &advisory, error) == RECEIVE_MESSAGE &&
            advisory.broker_out)
            *stamp = advisory.broker_out;
    return openwire_stop_consumer(client, deadline, error);
}

bool openwire_list_queues(OpenWire *client, Arena *arena, Strings *queues, Deadline deadline,
                          Error *error)
{
    *queues = (Strings){0};
    if (!subscribe_to_queue_advisories(client, deadline, error))
        return false;
    for (JmsMessage advisory; client->first;) {
        ReceiveResult result = take_dispatched_message(client, &advisory, error);
        const char *name =
            result == RECEIVE_MESSAGE ? queue_announced(arena, advisory.attachment) : NULL;
        if (name)
            *ARRAY_PUSH(arena, *queues) = name;
    }
    return openwire_stop_consumer(client, deadline, error);
}

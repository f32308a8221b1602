#include "probes/openwire/protocol.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/debug_log.h"
#include "probes/base/str.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/properties.h"

enum { TYPE_AT = 4, WANTS_REPLY_AT = 9, MAGIC_LENGTH = 8, BACKLOG_LIMIT = 64 * 1024 };
enum { NOTHING_DELIVERED = -1 }; /* so nothing counts as redelivered */

Buf *protocol_begin(OpenWire *client, int type)
{
    Buf *command = &client->command;
    buf_clear(command);
    loose_begin_length(command, 4);
    loose_add_integer(command, type, 1);
    loose_add_integer(command, ++client->commands, 4);
    loose_add_flag(command, false);
    return command;
}

void protocol_add_id(OpenWire *client, LooseType type)
{
    loose_add_type(&client->command, (int)type);
    loose_add_text(&client->command, client->id);
    if (type != TYPE_CONNECTION_ID)
        loose_add_integer(&client->command, ONLY_SESSION, 8);
    if (type == TYPE_CONSUMER_ID)
        loose_add_integer(&client->command, client->consumer, 8);
}

void protocol_begin_removal(OpenWire *client, LooseType type)
{
    Buf *command = protocol_begin(client, TYPE_REMOVE_INFO);
    protocol_add_id(client, type);
    loose_add_integer(command, NOTHING_DELIVERED, 8);
}

ByteSpan protocol_transaction(const OpenWire *client)
{
    return client->transaction.length ? bytes_of(&client->transaction) : (ByteSpan){0};
}

/* The name of ActiveMQ's class for a command that amqtop sends. */
static const char *command_name(int type)
{
    static const char *const NAMES[] = {
        [TYPE_WIRE_FORMAT_INFO] = "WireFormatInfo",
        [TYPE_CONNECTION_INFO] = "ConnectionInfo",
        [TYPE_SESSION_INFO] = "SessionInfo",
        [TYPE_CONSUMER_INFO] = "ConsumerInfo",
        [TYPE_PRODUCER_INFO] = "ProducerInfo",
        [TYPE_TRANSACTION_INFO] = "TransactionInfo",
        [TYPE_DESTINATION_INFO] = "DestinationInfo",
        [TYPE_SHUTDOWN] = "ShutdownInfo",
        [TYPE_REMOVE_INFO] = "RemoveInfo",
        [TYPE_FLUSH] = "FlushCommand",
        [TYPE_ACK] = "MessageAck",
    };
    return (size_t)type < COUNT_OF(NAMES) && NAMES[type] ? NAMES[type] : "Message";
}

/* Logs none of the command's fields, which may be a password or a message. */
static void log_command(const OpenWire *client, Millis started, const Error *error)
{
    debug_log((DebugEvent){"openwire", client->address, started, error, started ? NULL : "sent"},
              "%s, %zu bytes", command_name((unsigned char)client->command.data[TYPE_AT]),
              client->command.length);
}

static void enqueue_command(OpenWire *client)
{
    loose_end_length(&client->command, 4, 4);
    if (client->connection)
        connection_enqueue(client->connection, &client->command);
}

void protocol_post(OpenWire *client)
{
    enqueue_command(client);
    if (client->connection)
        log_command(client, 0, NULL);
}

/* A JMS exception comes before any change. Others, such as the store's, may come at any point. */
static ErrorKind kind_of(const char *class, const char *text)
{
    if (str_ends(class, "SecurityException"))
        return ERROR_FORBIDDEN;
    return strstr(class, ".jms.") || strstr(text, "marked rollback only") ? ERROR_FAILED
                                                                          : ERROR_UNCERTAIN;
}

static void take_exception(ByteSpan *frame, Error *error)
{
    Arena *arena = arena_new();
    bool present = loose_take_flag(frame);
    const char *class = present ? loose_take_text(frame, arena) : NULL;
    const char *text = present ? loose_take_text(frame, arena) : NULL;
    class = class ? class : "an unnamed exception";
    text = text ? text : class;
    /* The text of this exception is often only the selector. */
    const char *fix = str_ends(class, "InvalidSelectorException")
                          ? " (not a valid selector; one reads like region = 'EU' AND size > 5)"
                          : "";
    error_set(error, kind_of(class, text), "the broker says: %.600s%s", text, fix);
    arena_free(arena);
}

static void take_wire_format(OpenWire *client, ByteSpan *frame)
{
    ByteSpan magic = {(const unsigned char *)"ActiveMQ", MAGIC_LENGTH};
    loose_expect(frame, bytes_equal(bytes_take(frame, MAGIC_LENGTH), magic));
    client->version = (int)loose_take_integer(frame, 4);
    ByteSpan options = loose_take_bytes(frame);
    client->inactivity = properties_number(options, "MaxInactivityDuration");
    client->frame_limit = properties_number(options, "MaxFrameSize");
}

static void take_broker_info(OpenWire *client, ByteSpan *frame)
{
    if (!client->has_broker_info && loose_take_type(frame) == TYPE_BROKER_ID)
        client->broker_id = loose_take_text(frame, client->arena);
    client->has_broker_info = true;
}

/* A reply to an earlier command is dropped. */
static void take_reply(OpenWire *client, ByteSpan *frame, int64_t type)
{
    if (loose_take_integer(frame, 4) != client->commands)
        return;
    client->answered = client->commands;
    client->reply_error.kind = ERROR_NONE;
    buf_clear(&client->reply_data);
    if (type == TYPE_EXCEPTION_RESPONSE)
        take_exception(frame, &client->reply_error);
    else if (type == TYPE_DATA_ARRAY_RESPONSE && frame->length)
        buf_add(&client->reply_data, frame->data, frame->length);
}

static void take_connection_error(OpenWire *client, ByteSpan *frame)
{
    if (client->failure.kind)
        return;
    take_exception(frame, &client->failure);
    if (client->failure.kind == ERROR_UNCERTAIN)
        client->failure.kind = ERROR_FAILED;
}

static void take_dispatch(OpenWire *client, ByteSpan *frame)
{
    loose_expect(frame, loose_take_type(frame) == TYPE_CONSUMER_ID);
    loose_take_text(frame, NULL);
    loose_take_integer(frame, 8);
    int64_t consumer = loose_take_integer(frame, 8);
    loose_take_object(frame);
    if (!frame->data || !consumer || consumer != client->consumer)
        return;
    Dispatch *dispatch = xreallocarray(NULL, sizeof *dispatch + frame->length, 1);
    *dispatch = (Dispatch){.length = frame->length};
    memcpy(dispatch->bytes, frame->data, frame->length);
    *(client->first ? &client->last->next : &client->first) = dispatch;
    client->last = dispatch;
}

/* Keep-alives, and the commands meant for clients that fail over, are ignored. */
static bool take_frame(OpenWire *client, ByteSpan frame)
{
    int64_t type = loose_take_integer(&frame, 1);
    if (!client->version) {
        loose_expect(&frame, type == TYPE_WIRE_FORMAT_INFO);
        take_wire_format(client, &frame);
        return frame.data != NULL;
    }
    bytes_take(&frame, LOOSE_COMMAND_HEAD);
    if (type == TYPE_DISPATCH)
        take_dispatch(client, &frame);
    else if (type == TYPE_RESPONSE || type == TYPE_EXCEPTION_RESPONSE ||
             type == TYPE_DATA_ARRAY_RESPONSE)
        take_reply(client, &frame, type);
    else if (type == TYPE_CONNECTION_ERROR)
        take_connection_error(client, &frame);
    else if (type == TYPE_BROKER_INFO)
        take_broker_info(client, &frame);
    return frame.data != NULL;
}

void protocol_drop_dispatches(OpenWire *client)
{
    for (Dispatch *dispatch; (dispatch = client->first); free(dispatch))
        client->first = dispatch->next;
}

bool protocol_check(const OpenWire *client, Error *error)
{
    return !client->failure.kind ||
           FAIL(error, client->failure.kind, "%s: %s", client->address, client->failure.text);
}

/* Ends the connection because of `error`, unless the broker has given a cause. Always false. */
static bool disconnect(OpenWire *client, Error *error)
{
    if (!client->failure.kind)
        client->failure = *error;
    connection_close(client->connection);
    client->connection = NULL;
    protocol_check(client, error);
    return false;
}

bool protocol_receive(OpenWire *client, Deadline deadline, Error *error)
{
    if (!connection_exchange(client->connection, deadline, error))
        return error->kind != ERROR_TIMEOUT && error->kind != ERROR_CANCELLED &&
               disconnect(client, error);
    for (ByteSpan frame; (frame = connection_take_frame(client->connection)).data;)
        if (!take_frame(client, frame)) {
            error_set(error, ERROR_MALFORMED, "what it sent is not OpenWire");
            return disconnect(client, error);
        }
    return true;
}

/* The deadline applies even while keep-alives or messages keep arriving. */
static bool receive_until(OpenWire *client, bool (*done)(OpenWire *client), Deadline deadline,
                          Error *error)
{
    while (!done(client)) {
        if (!protocol_receive(client, deadline, error))
            return error->kind == ERROR_TIMEOUT && client->connection && disconnect(client, error);
        if (!done(client) && !deadline_left(deadline)) {
            error_set(error, ERROR_TIMEOUT, "the broker did not answer in time");
            return disconnect(client, error);
        }
    }
    return true;
}

static bool is_answered(OpenWire *client)
{
    return client->answered == client->commands;
}

static bool has_caught_up(OpenWire *client)
{
    return connection_backlog(client->connection) < BACKLOG_LIMIT;
}

bool protocol_wait_for_backlog(OpenWire *client, Deadline deadline, Error *error)
{
    return protocol_check(client, error) && receive_until(client, has_caught_up, deadline, error);
}

static bool await_reply(OpenWire *client, Deadline deadline, Error *error)
{
    client->command.data[WANTS_REPLY_AT] = true;
    Millis started = clock_now();
    enqueue_command(client);
    bool answered = receive_until(client, is_answered, deadline, error);
    log_command(client, started, answered ? &client->reply_error : error);
    return answered;
}

static bool was_accepted(const OpenWire *client, Error *error)
{
    return !client->reply_error.kind ||
           FAIL(error, client->reply_error.kind, "%s", client->reply_error.text);
}

bool protocol_request(OpenWire *client, Deadline deadline, Error *error)
{
    if (protocol_check(client, error) && await_reply(client, deadline, error) &&
        was_accepted(client, error))
        return protocol_check(client, error);
    if (error->kind == ERROR_UNCERTAIN)
        error->kind = ERROR_FAILED;
    return false;
}

bool protocol_prepare_change(OpenWire *client, Deadline deadline, Error *error)
{
    if (deadline.cancel && wakeup_is_signalled(*deadline.cancel))
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    /* A connection that is already broken must not look like a lost reply. */
    if (client->connection)
        protocol_receive(client, deadline_in(0, NULL), &(Error){0});
    return protocol_check(client, error);
}

bool protocol_await_change(OpenWire *client, Deadline deadline, Error *error)
{
    if (!await_reply(client, (Deadline){.at = deadline.at}, error))
        return FAIL(error, ERROR_UNCERTAIN, "no reply came, so the outcome is unknown (%s)",
                    error->text);
    return was_accepted(client, error);
}

bool protocol_request_change(OpenWire *client, Deadline deadline, Error *error)
{
    return protocol_prepare_change(client, deadline, error) &&
           protocol_await_change(client, deadline, error);
}

/* The consumer */

static void begin_consumer(OpenWire *client, const ConsumerOptions *options)
{
    Buf *command = protocol_begin(client, TYPE_CONSUMER_INFO);
    protocol_add_id(client, TYPE_CONSUMER_ID);
    loose_add_flag(command, options->browsing);
    loose_add_destination(command, options->source);
    loose_add_integer(command, options->prefetch, 4);
    loose_add_integer(command, 0, 4); /* no limit of its own on what is pending */
    loose_add_flag(command, !options->synchronous);
    loose_add_text(command, options->selector);
    loose_add_text(command, NULL); /* the client id is the connection's */
    loose_add_text(command, options->subscription);
    loose_add_flag(command, options->no_local);
    loose_add_nulls(command, 5); /* not exclusive or retroactive; no priority, path or predicate */
    loose_add_flag(command, options->as_bridge);
    loose_add_nulls(command, 3); /* acknowledgements as usual; no path of consumers */
}

bool protocol_start_consumer(OpenWire *client, ConsumerOptions options, Deadline deadline,
                             Error *error)
{
    if (options.source.kind == JMS_QUEUE && !jms_check_name(options.source.name, error))
        return false;
    if (options.selector && strlen(options.selector) > JAVA_TEXT_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "a selector may have %d bytes at most; shorten it",
                    JAVA_TEXT_LIMIT);
    if (!protocol_stop_consumer(client, deadline, error))
        return false;
    client->consumer = ++client->consumers;
    client->source =
        (JmsDestination){options.source.kind, arena_strdup(client->arena, options.source.name)};
    client->browsing = options.browsing;
    client->ack_removes = !options.browsing || options.as_bridge;
    client->browse_ended = false;
    client->unacknowledged = client->window = 0;
    begin_consumer(client, &options);
    if (protocol_request(client, deadline, error))
        return true;
    /* After a cancellation, the broker may have started the consumer anyway. */
    if (error->kind != ERROR_CANCELLED)
        client->consumer = 0;
    return false;
}

bool protocol_stop_consumer(OpenWire *client, Deadline deadline, Error *error)
{
    if (!client->consumer)
        return true;
    protocol_begin_removal(client, TYPE_CONSUMER_ID);
    client->consumer = 0;
    protocol_drop_dispatches(client);
    return protocol_request(client, deadline, error);
}

void protocol_begin_ack(OpenWire *client, int kind, const JmsId *first, const JmsId *last,
                        int count)
{
    Buf *command = protocol_begin(client, TYPE_ACK);
    loose_add_destination(command, client->source);
    loose_add_marshalled(command,
                         client->ack_removes ? protocol_transaction(client) : (ByteSpan){0});
    protocol_add_id(client, TYPE_CONSUMER_ID);
    loose_add_integer(command, kind, 1);
    loose_add_id(command, first);
    loose_add_id(command, last);
    loose_add_integer(command, count, 4);
    loose_add_nulls(command, 1); /* no cause */
}

#include "probes/openwire/client_write.h"

#include <inttypes.h>

#include "probes/openwire/codec.h"
#include "probes/openwire/protocol.h"

enum { DESTINATION_REMOVE = 1, WATCH_PREFETCH = 32001 };

bool openwire_consume(OpenWire *client, const char *queue, const char *selector, int prefetch,
                      Deadline deadline, Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = prefetch};
    return protocol_start_consumer(client, options, deadline, error);
}

bool openwire_consume_as_bridge(OpenWire *client, const char *queue, const char *selector,
                                int prefetch, Deadline deadline, Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = prefetch, .as_bridge = true};
    return protocol_start_consumer(client, options, deadline, error);
}

bool openwire_consume_as_browser(OpenWire *client, const char *queue, const char *selector,
                                 int prefetch, Deadline deadline, Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = prefetch, .browsing = true,
                               .as_bridge = true};
    return protocol_start_consumer(client, options, deadline, error);
}

static bool post_or_change(OpenWire *client, Deadline deadline, Error *error)
{
    if (!client->transaction.length)
        return protocol_request_change(client, deadline, error);
    protocol_post(client);
    return protocol_wait_for_backlog(client, deadline, error);
}

bool openwire_ack(OpenWire *client, Acknowledgement ack, Deadline deadline, Error *error)
{
    bool single = ack.kind == ACK_INDIVIDUAL;
    protocol_begin_ack(client, (int)ack.kind, single ? ack.last : ack.first, ack.last,
                       single ? 1 : ack.count);
    return post_or_change(client, deadline, error);
}

static JmsId own_id(const OpenWire *client)
{
    return (JmsId){client->id, ONLY_SESSION, ONLY_PRODUCER, .sequence = client->sends};
}

bool openwire_requeue(OpenWire *client, const JmsMessage *message, Deadline deadline, Error *error)
{
    if (!jms_check_name(message->destination.name, error))
        return false;
    JmsId producer = own_id(client);
    if (!client->producing) {
        /* The producer names no destination, so it can send to any. */
        loose_add_producer(protocol_begin(client, TYPE_PRODUCER_INFO), &producer);
        loose_add_nulls(&client->command, 7); /* no destination, path, asynchrony or window */
        protocol_post(client);
        client->producing = true;
    }
    Buf *command = protocol_begin(client, (int)message->kind);
    codec_add_fields(command, message, &producer, protocol_transaction(client), false);
    if (client->frame_limit > 0 && (int64_t)command->length - 4 > client->frame_limit)
        return FAIL(error, ERROR_TOO_LARGE,
                    "a message of %zu bytes is over the %" PRId64
                    " that %s accepts; raise its wireFormat.maxFrameSize",
                    command->length, client->frame_limit, client->address);
    return post_or_change(client, deadline, error);
}

bool openwire_send(OpenWire *client, JmsMessage *message, Deadline deadline, Error *error)
{
    client->sends++;
    message->id = own_id(client);
    return openwire_requeue(client, message, deadline, error);
}

static void begin_transaction_command(OpenWire *client, int operation)
{
    Buf *command = protocol_begin(client, TYPE_TRANSACTION_INFO);
    protocol_add_id(client, TYPE_CONNECTION_ID);
    buf_add(command, client->transaction.data, client->transaction.length);
    loose_add_integer(command, operation, 1);
    if (operation != TRANSACTION_BEGIN)
        buf_clear(&client->transaction);
}

void openwire_begin(OpenWire *client)
{
    Buf *id = &client->transaction;
    buf_clear(id);
    loose_add_type(id, TYPE_LOCAL_TRANSACTION_ID);
    loose_add_integer(id, ++client->transactions, 8);
    loose_add_type(id, TYPE_CONNECTION_ID);
    loose_add_text(id, client->id);
    begin_transaction_command(client, TRANSACTION_BEGIN);
    protocol_post(client);
}

bool openwire_flush(OpenWire *client, Deadline deadline, Error *error)
{
    protocol_begin(client, TYPE_FLUSH);
    return protocol_request(client, deadline, error);
}

/* After the flush, a broker that is blocked or has refused a command is sent no commit, and the
 * outcome is known. */
bool openwire_commit(OpenWire *client, Deadline deadline, Error *error)
{
    bool taken = openwire_flush(client, deadline, error);
    if (taken && deadline.cancel && wakeup_is_signalled(*deadline.cancel))
        taken = FAIL(error, ERROR_CANCELLED, "cancelled");
    begin_transaction_command(client, taken ? TRANSACTION_COMMIT : TRANSACTION_ROLLBACK);
    if (taken)
        return protocol_request_change(client, (Deadline){.at = deadline.at}, error);
    protocol_post(client);
    return false;
}

bool openwire_rollback(OpenWire *client, Deadline deadline, Error *error)
{
    if (!client->transaction.length)
        return true;
    begin_transaction_command(client, TRANSACTION_ROLLBACK);
    return protocol_request(client, deadline, error);
}

bool openwire_resolve(OpenWire *client, const Xid *xid, bool commit, Deadline deadline,
                      Error *error)
{
    Buf *command = protocol_begin(client, TYPE_TRANSACTION_INFO);
    protocol_add_id(client, TYPE_CONNECTION_ID);
    loose_add_type(command, TYPE_XA_TRANSACTION_ID);
    loose_add_integer(command, xid->format, 4);
    loose_add_bytes(command, xid->global);
    loose_add_bytes(command, xid->branch);
    loose_add_integer(command, commit ? TRANSACTION_COMMIT_PREPARED : TRANSACTION_ROLLBACK, 1);
    return protocol_request_change(client, deadline, error);
}

bool openwire_watch_queue(OpenWire *client, const char *queue, const char *selector,
                          Deadline deadline, Error *error)
{
    ConsumerOptions options = {jms_queue(queue), selector, .prefetch = WATCH_PREFETCH,
                               .synchronous = true};
    return protocol_start_consumer(client, options, deadline, error);
}

bool openwire_remove_queue(OpenWire *client, const char *queue, Deadline deadline, Error *error)
{
    if (!jms_check_name(queue, error) || !protocol_prepare_change(client, deadline, error))
        return false;
    if (client->consumer) {
        protocol_begin_removal(client, TYPE_CONSUMER_ID);
        protocol_post(client);
    }
    Buf *command = protocol_begin(client, TYPE_DESTINATION_INFO);
    protocol_add_id(client, TYPE_CONNECTION_ID);
    loose_add_destination(command, jms_queue(queue));
    loose_add_integer(command, DESTINATION_REMOVE, 1);
    /* With no timeout, the broker refuses if the queue has consumers. */
    loose_add_integer(command, 0, 8);
    loose_add_nulls(command, 1);
    bool removed = protocol_await_change(client, deadline, error);
    client->consumer = 0;
    return removed;
}

bool openwire_subscribe(OpenWire *client, const JmsSubscription *subscription, Deadline deadline,
                        Error *error)
{
    ConsumerOptions options = {{JMS_TOPIC, subscription->topic},
                               subscription->selector,
                               subscription->name,
                               .prefetch = 1,
                               .no_local = subscription->no_local};
    if (!protocol_start_consumer(client, options, deadline, error)) {
        if (error->kind == ERROR_CANCELLED || !client->connection)
            error->kind = ERROR_UNCERTAIN;
        return false;
    }
    /* If this fails, the subscription goes offline when the connection closes. */
    openwire_stop_consumer(client, deadline, &(Error){0});
    return true;
}

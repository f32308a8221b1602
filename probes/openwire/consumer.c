#include "probes/openwire/protocol.h"

#include <stdlib.h>
#include <string.h>

#include "probes/openwire/client_write.h"
#include "probes/openwire/codec.h"

enum { BROWSE_PREFETCH = 200, LARGEST_PREFETCH = INT16_MAX - 1 };

#define QUEUE_ADVISORIES "ActiveMQ.Advisory.Queue"

static void begin_consumer(OpenWire *client, const ConsumerOptions *plan)
{
    Buf *command = protocol_begin(client, TYPE_CONSUMER_INFO);
    protocol_add_id(client, TYPE_CONSUMER_ID);
    loose_add_flag(command, plan->browsing);
    loose_add_destination(command, plan->source);
    loose_add_integer(command, plan->prefetch, 4);
    loose_add_integer(command, 0, 4); /* no limit of its own on what is pending */
    loose_add_flag(command, !plan->at_once);
    loose_add_text(command, plan->selector);
    loose_add_text(command, NULL); /* the client id is the connection's */
    loose_add_text(command, plan->subscription);
    loose_add_flag(command, plan->no_local);
    loose_add_nulls(command, 5); /* not exclusive or retroactive; no priority, path or predicate */
    loose_add_flag(command, plan->as_bridge);
    loose_add_nulls(command, 3); /* acknowledgements as usual; no path of consumers */
}

bool consumer_start(OpenWire *client, ConsumerOptions plan, Deadline deadline, Error *error)
{
    if (plan.selector && strlen(plan.selector) > LOOSE_TEXT_LIMIT / 2)
        return FAIL(error, ERROR_TOO_LARGE, "a selector may have %d bytes at most; shorten it",
                    LOOSE_TEXT_LIMIT / 2);
    if (!openwire_stop_consumer(client, deadline, error))
        return false;
    client->consumer = ++client->consumers;
    client->source =
        (JmsDestination){plan.source.kind, arena_strdup(client->arena, plan.source.name)};
    client->browsing = plan.browsing;
    client->removes = !plan.browsing || plan.as_bridge;
    client->browsed = false;
    client->unacknowledged = client->window = 0;
    begin_consumer(client, &plan);
    if (protocol_request(client, deadline, error))
        return true;
    if (error->kind != ERROR_CANCELLED) /* then the broker may have started it all the same */
        client->consumer = 0;
    return false;
}

bool openwire_stop_consumer(OpenWire *client, Deadline deadline, Error *error)
{
    if (!client->consumer)
        return true;
    protocol_begin_removal(client, TYPE_CONSUMER_ID);
    client->consumer = 0;
    protocol_drop_dispatches(client);
    return protocol_request(client, deadline, error);
}

bool openwire_browse(OpenWire *client, const char *queue, const char *selector, Deadline deadline,
                     Error *error)
{
    ConsumerOptions plan = {jms_queue(queue), selector, .prefetch = BROWSE_PREFETCH,
                            .browsing = true};
    return jms_check_name(queue, error) && consumer_start(client, plan, deadline, error);
}

bool openwire_browse_with_prefetch(OpenWire *client, const char *queue, const char *selector,
                                   int count, Deadline deadline, Error *error)
{
    ConsumerOptions plan = {jms_queue(queue), selector, .prefetch = count, .browsing = true};
    bool started = jms_check_name(queue, error) && consumer_start(client, plan, deadline, error);
    client->window = started ? count : 0;
    return started;
}

void consumer_begin_ack(OpenWire *client, int kind, const JmsId *first, const JmsId *last,
                        int count)
{
    Buf *command = protocol_begin(client, TYPE_ACK);
    loose_add_destination(command, client->source);
    loose_add_marshalled(command, client->removes ? protocol_transaction(client) : (ByteSpan){0});
    protocol_add_id(client, TYPE_CONSUMER_ID);
    loose_add_integer(command, kind, 1);
    loose_add_id(command, first);
    loose_add_id(command, last);
    loose_add_integer(command, count, 4);
    loose_add_nulls(command, 1); /* no cause */
}

/* A browser's acknowledgement removes nothing. */
static void ask_for_more(OpenWire *client)
{
    if (client->unacknowledged < (client->window ? client->window : BROWSE_PREFETCH / 2))
        return;
    consumer_begin_ack(client, ACK_RANGE, NULL, &client->given_id, client->unacknowledged);
    protocol_post(client);
    client->unacknowledged = 0;
}

static ReceiveResult open_parcel(OpenWire *client, JmsMessage *message, Error *error)
{
    free(client->given);
    arena_free(client->given_arena);
    client->given_arena = arena_new();
    client->given = client->first;
    client->first = client->first->next;

    ByteSpan wire = {client->given->bytes, client->given->length};
    int type = loose_take_type(&wire);
    if (wire.data && type == TYPE_NULL) {
        client->browsed = client->browsing;
        return client->browsed ? RECEIVE_END : RECEIVE_TIMEOUT;
    }
    codec_take_message(&wire, client->given_arena, type, message);
    if (!wire.data) {
        error_set(error, ERROR_MALFORMED, "%s sent a message of %s that amqtop cannot read",
                  client->address, client->source.name);
        return RECEIVE_FAILED;
    }
    client->given_id = message->id;
    client->unacknowledged += client->browsing && !client->removes;
    return RECEIVE_MESSAGE;
}

ReceiveResult openwire_receive(OpenWire *client, JmsMessage *message, Deadline deadline,
                               Error *error)
{
    if (client->browsed)
        return RECEIVE_END;
    if (deadline.cancel && wakeup_is_signalled(*deadline.cancel)) {
        error_set(error, ERROR_CANCELLED, "cancelled");
        return RECEIVE_FAILED;
    }
    if (client->consumer)
        ask_for_more(client);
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
    return open_parcel(client, message, error);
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
    ConsumerOptions plan = {
        {JMS_TOPIC, QUEUE_ADVISORIES}, .prefetch = LARGEST_PREFETCH, .at_once = true};
    return consumer_start(client, plan, deadline, error);
}

bool openwire_read_clock(OpenWire *client, WallTime *stamp, Deadline deadline, Error *error)
{
    *stamp = UNKNOWN;
    if (!subscribe_to_queue_advisories(client, deadline, error))
        return error->kind == ERROR_FORBIDDEN;
    for (JmsMessage advisory; client->first;)
        if (open_parcel(client, &advisory, error) == RECEIVE_MESSAGE && advisory.broker_out)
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
        ReceiveResult result = open_parcel(client, &advisory, error);
        const char *name =
            result == RECEIVE_MESSAGE ? queue_announced(arena, advisory.attachment) : NULL;
        if (name)
            *ARRAY_PUSH(arena, *queues) = name;
    }
    return openwire_stop_consumer(client, deadline, error);
}

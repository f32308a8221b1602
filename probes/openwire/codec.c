#include "probes/openwire/codec.h"

#include "probes/openwire/loose.h"

/* Takes the frame's length and type, and gives the type. */
static int take_frame_start(ByteSpan *frame, bool whole)
{
    size_t length = bytes_take_u32(frame);
    loose_expect(frame, !whole || length == frame->length);
    return (int)loose_take_integer(frame, 1);
}

/* True if the id is of version 10 or later, where the alias comes first. In earlier versions the
 * producer comes first. The two cannot be confused in practice: the producer's first bytes would
 * read as an alias of over 31,000 bytes. */
static bool take_id(ByteSpan *wire, Arena *arena, JmsId *id)
{
    loose_expect(wire, loose_take_type(wire) == TYPE_MESSAGE_ID);
    ByteSpan ahead = *wire;
    bool new_layout = loose_take_type(&ahead) != TYPE_PRODUCER_ID;
    if (new_layout)
        id->alias = loose_take_text(wire, arena);
    loose_expect(wire, loose_take_type(wire) == TYPE_PRODUCER_ID);
    id->connection = loose_take_text(wire, arena);
    id->producer = loose_take_integer(wire, 8);
    id->session = loose_take_integer(wire, 8);
    id->sequence = loose_take_integer(wire, 8);
    id->broker_sequence = loose_take_integer(wire, 8);
    return new_layout;
}

/* As far as the timestamp. */
static void take_head(ByteSpan *wire, Arena *arena, int type, JmsMessage *message)
{
    loose_expect(wire, type >= JMS_PLAIN && type <= JMS_BLOB);
    *message = (JmsMessage){.kind = wire->data ? (JmsBodyKind)type : JMS_PLAIN};
    bytes_take(wire, LOOSE_COMMAND_HEAD);
    loose_take_object(wire); /* the producer, which the id names too */
    message->destination = loose_take_destination(wire, arena);
    message->transaction = loose_take_object(wire);
    message->original_destination = loose_take_destination(wire, arena);
    message->old_layout = !take_id(wire, arena, &message->id);
    loose_take_object(wire); /* the original transaction */
    message->group_id = loose_take_text(wire, arena);
    message->group_sequence = (int32_t)loose_take_integer(wire, 4);
    message->correlation_id = loose_take_text(wire, arena);
    message->persistent = loose_take_flag(wire);
    message->expiration = loose_take_integer(wire, 8);
    message->priority = (uint8_t)loose_take_integer(wire, 1);
    message->reply_to = loose_take_destination(wire, arena);
    message->timestamp = loose_take_integer(wire, 8);
}

/* What versions 2, 3 and 10 added. An old message ends where its frame does. */
static void take_additions(ByteSpan *wire, Arena *arena, JmsMessage *message)
{
    bool new_layout = !message->old_layout;
    if (new_layout || wire->length)
        message->droppable = loose_take_flag(wire);
    if (new_layout || wire->length) {
        message->cluster = loose_take_array(wire);
        message->broker_in = loose_take_integer(wire, 8);
        message->broker_out = loose_take_integer(wire, 8);
    }
    if (new_layout)
        message->first_of_group = loose_take_flag(wire);
    if (message->kind == JMS_BLOB) {
        message->blob_url = loose_take_text(wire, arena);
        message->blob_type = loose_take_text(wire, arena);
        message->blob_deleted_by_broker = loose_take_flag(wire);
    }
}

void codec_take_message(ByteSpan *wire, Arena *arena, int type, JmsMessage *message)
{
    take_head(wire, arena, type, message);
    message->type = loose_take_text(wire, arena);
    message->body = loose_take_bytes(wire);
    message->properties = loose_take_bytes(wire);
    message->attachment = loose_take_object(wire);
    loose_take_object(wire); /* the one consumer that an advisory was for */
    message->compressed = loose_take_flag(wire);
    message->redeliveries = (int32_t)loose_take_integer(wire, 4);
    message->broker_path = loose_take_array(wire);
    message->arrival = loose_take_integer(wire, 8);
    message->user_id = loose_take_text(wire, arena);
    message->bridged = loose_take_flag(wire);
    take_additions(wire, arena, message);
}

bool codec_read_message(Arena *arena, ByteSpan frame, JmsMessage *message)
{
    int type = take_frame_start(&frame, true);
    codec_take_message(&frame, arena, type, message);
    return frame.data && !frame.length;
}

bool codec_peek_times(ByteSpan frame, WallTime *timestamp, WallTime *expiration)
{
    JmsMessage message;
    int type = take_frame_start(&frame, false);
    take_head(&frame, NULL, type, &message);
    *timestamp = message.timestamp;
    *expiration = message.expiration;
    return frame.data != NULL;
}

/* Takes a MessageAck as far as its type, which it gives. */
static int take_ack_head(ByteSpan *frame, ByteSpan *consumer)
{
    loose_expect(frame, take_frame_start(frame, false) == TYPE_ACK);
    bytes_take(frame, LOOSE_COMMAND_HEAD);
    loose_take_destination(frame, NULL);
    loose_take_object(frame); /* the transaction */
    *consumer = loose_take_object(frame);
    return (int)loose_take_integer(frame, 1);
}

bool codec_peek_ack(ByteSpan frame, int64_t *broker_sequence)
{
    JmsId last = {0};
    take_ack_head(&frame, &(ByteSpan){0});
    loose_take_object(&frame); /* the first message */
    take_id(&frame, NULL, &last);
    *broker_sequence = last.broker_sequence;
    return frame.data != NULL;
}

bool codec_read_ack(Arena *arena, ByteSpan frame, const char **consumer, int *type)
{
    ByteSpan id;
    *type = take_ack_head(&frame, &id);
    *consumer = NULL;
    if (loose_take_type(&id) == TYPE_CONSUMER_ID) {
        const char *connection = loose_take_text(&id, arena);
        long long session = loose_take_integer(&id, 8), number = loose_take_integer(&id, 8);
        *consumer =
            arena_printf(arena, "%s:%lld:%lld", connection ? connection : "null", session, number);
    }
    return frame.data != NULL;
}

bool codec_copy_message(Arena *arena, const JmsMessage *message, JmsMessage *copy, Error *error)
{
    Buf frame = {0};
    codec_add_message(&frame, message);
    bool copied = codec_read_message(arena, bytes_copy(arena, bytes_of(&frame)), copy);
    buf_free(&frame);
    return copied || FAIL(error, ERROR_MALFORMED, "the message %.200s could not be encoded",
                          jms_id_text(arena, &message->id));
}

const char *codec_peek_connection(Arena *arena, ByteSpan frame)
{
    ByteSpan ack = frame, id = {0};
    take_ack_head(&ack, &id);
    if (!ack.data) {
        take_frame_start(&frame, false);
        bytes_take(&frame, LOOSE_COMMAND_HEAD);
        id = loose_take_object(&frame);
    }
    loose_expect(&id, loose_take_type(&id) == (ack.data ? TYPE_CONSUMER_ID : TYPE_PRODUCER_ID));
    const char *connection = loose_take_text(&id, arena);
    return id.data ? connection : NULL;
}

static ByteSpan take_copy(ByteSpan *wire, Arena *arena)
{
    ByteSpan bytes = loose_take_bytes(wire);
    return bytes.data ? bytes_copy(arena, bytes) : bytes;
}

bool codec_read_xids(Arena *arena, ByteSpan array, Xids *xids)
{
    *xids = (Xids){0};
    size_t count = loose_take_flag(&array) ? (uint16_t)loose_take_integer(&array, 2) : 0;
    while (array.data && xids->count < count) {
        loose_expect(&array, loose_take_type(&array) == TYPE_XA_TRANSACTION_ID);
        Xid *xid = ARRAY_PUSH(arena, *xids);
        xid->format = (int32_t)loose_take_integer(&array, 4);
        xid->global = take_copy(&array, arena);
        xid->branch = take_copy(&array, arena);
    }
    return array.data && !array.length;
}

bool codec_read_subscription(Arena *arena, ByteSpan frame, JmsSubscription *subscription)
{
    loose_expect(&frame, take_frame_start(&frame, true) == TYPE_SUBSCRIPTION_INFO);
    subscription->client_id = loose_take_text(&frame, arena);
    subscription->topic = loose_take_destination(&frame, arena).name;
    subscription->selector = loose_take_text(&frame, arena);
    subscription->name = loose_take_text(&frame, arena);
    const char *subscribed = frame.length ? loose_take_destination(&frame, arena).name : NULL;
    if (subscribed)
        subscription->topic = subscribed;
    subscription->no_local = frame.length && loose_take_flag(&frame);
    return frame.data && !frame.length;
}

static void add_old_id(Buf *command, const JmsId *id)
{
    loose_add_type(command, TYPE_MESSAGE_ID);
    loose_add_producer(command, id);
    loose_add_integer(command, id->sequence, 8);
    loose_add_integer(command, id->broker_sequence, 8);
}

static void add_head(Buf *command, const JmsMessage *message, ByteSpan transaction, bool old_layout)
{
    loose_add_destination(command, message->destination);
    loose_add_marshalled(command, transaction);
    loose_add_destination(command, message->original_destination);
    (old_layout ? add_old_id : loose_add_id)(command, &message->id);
    loose_add_nulls(command, 1);
    loose_add_text(command, message->group_id);
    loose_add_integer(command, message->group_sequence, 4);
    loose_add_text(command, message->correlation_id);
    loose_add_flag(command, message->persistent);
    loose_add_integer(command, message->expiration, 8);
    loose_add_integer(command, message->priority, 1);
    loose_add_destination(command, message->reply_to);
    loose_add_integer(command, message->timestamp, 8);
}

static void add_additions(Buf *command, const JmsMessage *message, bool old_layout)
{
    loose_add_flag(command, message->droppable);
    loose_add_marshalled(command, message->cluster);
    loose_add_integer(command, message->broker_in, 8);
    loose_add_integer(command, message->broker_out, 8);
    if (!old_layout)
        loose_add_flag(command, message->first_of_group);
    if (message->kind == JMS_BLOB) {
        loose_add_text(command, message->blob_url);
        loose_add_text(command, message->blob_type);
        loose_add_flag(command, message->blob_deleted_by_broker);
    }
}

void codec_add_fields(Buf *command, const JmsMessage *message, const JmsId *producer,
                      ByteSpan transaction, bool old_layout)
{
    loose_add_producer(command, producer);
    add_head(command, message, transaction, old_layout);
    loose_add_text(command, message->type);
    loose_add_bytes(command, message->body);
    loose_add_bytes(command, message->properties);
    loose_add_marshalled(command, message->attachment);
    loose_add_nulls(command, 1);
    loose_add_flag(command, message->compressed);
    loose_add_integer(command, message->redeliveries, 4);
    loose_add_marshalled(command, message->broker_path);
    loose_add_integer(command, message->arrival, 8);
    loose_add_text(command, message->user_id);
    loose_add_flag(command, message->bridged);
    add_additions(command, message, old_layout);
}

void codec_add_message(Buf *frames, const JmsMessage *message)
{
    codec_add_stored_message(frames, message, false);
}

void codec_add_stored_message(Buf *frames, const JmsMessage *message, bool old_layout)
{
    size_t begun = loose_begin_length(frames, 4);
    loose_add_integer(frames, message->kind, 1);
    loose_add_nulls(frames, LOOSE_COMMAND_HEAD);
    codec_add_fields(frames, message, &message->id, message->transaction, old_layout);
    loose_end_length(frames, begun, 4);
}

void codec_add_subscription(Buf *frames, const JmsSubscription *subscription, const char *topic)
{
    size_t begun = loose_begin_length(frames, 4);
    loose_add_integer(frames, TYPE_SUBSCRIPTION_INFO, 1);
    loose_add_text(frames, subscription->client_id);
    loose_add_destination(frames, (JmsDestination){JMS_TOPIC, topic});
    loose_add_text(frames, subscription->selector);
    loose_add_text(frames, subscription->name);
    loose_add_destination(frames, (JmsDestination){JMS_TOPIC, subscription->topic});
    loose_add_flag(frames, subscription->no_local);
    loose_end_length(frames, begun, 4);
}

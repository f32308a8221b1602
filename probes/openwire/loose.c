#include "probes/openwire/loose.h"

#include <assert.h>

#include "probes/openwire/java_text.h"

enum { MAX_OBJECT_DEPTH = 8 };

/* The fields of each object that a message may contain, as of version 10, so that it can be
 * skipped. A digit stands for that many bytes, `t` for a text, `b` for bytes, `o` for an object and
 * `a` for an array of objects. A command starts with the 5 bytes of its head. */
#define MESSAGE_FIELDS "5oooooot4t181o8tbboo14a8t11a881"
static const char *const LAYOUTS[] = {
    [TYPE_BROKER_INFO] = "5otat111118tt",
    [TYPE_CONNECTION_INFO] = "5ottta11111t",
    [TYPE_CONSUMER_INFO] = "5o1o441ttt1111ao111a",
    [TYPE_PRODUCER_INFO] = "5ooa14",
    [TYPE_DESTINATION_INFO] = "5oo18a",
    [TYPE_REMOVE_SUBSCRIPTION] = "5ott",
    [TYPE_REMOVE_INFO] = "5o8",
    [JMS_PLAIN] = MESSAGE_FIELDS,
    [JMS_BYTES] = MESSAGE_FIELDS,
    [JMS_MAP] = MESSAGE_FIELDS,
    [JMS_OBJECT] = MESSAGE_FIELDS,
    [JMS_STREAM] = MESSAGE_FIELDS,
    [JMS_TEXT] = MESSAGE_FIELDS,
    [JMS_BLOB] = (MESSAGE_FIELDS "tt1"),
    [TYPE_BRIDGE_FILTER] = "o44",
    [JMS_QUEUE] = "t",
    [JMS_TOPIC] = "t",
    [JMS_TEMP_QUEUE] = "t",
    [JMS_TEMP_TOPIC] = "t",
    [TYPE_MESSAGE_ID] = "to88",
    [TYPE_LOCAL_TRANSACTION_ID] = "8o",
    [TYPE_XA_TRANSACTION_ID] = "4bb",
    [TYPE_CONNECTION_ID] = "t",
    [TYPE_SESSION_ID] = "t8",
    [TYPE_CONSUMER_ID] = "t88",
    [TYPE_PRODUCER_ID] = "t88",
    [TYPE_BROKER_ID] = "t",
};

void loose_expect(ByteSpan *wire, bool condition)
{
    if (!condition)
        *wire = (ByteSpan){0};
}

int64_t loose_take_integer(ByteSpan *wire, size_t size)
{
    ByteSpan bytes = bytes_take(wire, size);
    uint64_t value = bytes.length && bytes.data[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | bytes.data[i];
    return (int64_t)value;
}

bool loose_take_flag(ByteSpan *wire)
{
    return loose_take_integer(wire, 1) != 0;
}

ByteSpan loose_take_utf(ByteSpan *wire)
{
    return bytes_take(wire, (uint16_t)loose_take_integer(wire, 2));
}

const char *loose_take_text(ByteSpan *wire, Arena *arena)
{
    ByteSpan bytes = loose_take_flag(wire) ? loose_take_utf(wire) : (ByteSpan){0};
    return arena ? java_text_read(arena, bytes) : NULL;
}

ByteSpan loose_take_bytes(ByteSpan *wire)
{
    return loose_take_flag(wire) ? bytes_take_string(wire) : (ByteSpan){0};
}

int loose_take_type(ByteSpan *wire)
{
    if (!loose_take_flag(wire))
        return TYPE_NULL;
    uint8_t type = (uint8_t)loose_take_integer(wire, 1);
    loose_expect(wire, type != TYPE_NULL);
    return type;
}

JmsDestination loose_take_destination(ByteSpan *wire, Arena *arena)
{
    int type = loose_take_type(wire);
    bool valid = type >= JMS_QUEUE && type <= JMS_TEMP_TOPIC;
    loose_expect(wire, valid || type == TYPE_NULL);
    if (!valid)
        return (JmsDestination){0};
    return (JmsDestination){(JmsDestinationKind)type, loose_take_text(wire, arena)};
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void skip_field(ByteSpan *wire, char field, int depth)
{
    if (field == 't') {
        loose_take_text(wire, NULL);
    } else if (field == 'b') {
        loose_take_bytes(wire);
    } else if (field == 'a') {
        for (int64_t left = loose_take_flag(wire) ? loose_take_integer(wire, 2) : 0;
             left > 0 && wire->data; left--)
            skip_field(wire, 'o', depth);
    } else if (field == 'o') {
        size_t type = (size_t)loose_take_type(wire);
        const char *layout = type < COUNT_OF(LAYOUTS) ? LAYOUTS[type] : NULL;
        loose_expect(wire, type == TYPE_NULL || (layout && depth < MAX_OBJECT_DEPTH));
        for (; layout && *layout && wire->data; layout++)
            skip_field(wire, *layout, depth + 1);
    } else {
        bytes_take(wire, (size_t)(field - '0'));
    }
}

static ByteSpan take_whole(ByteSpan *wire, char field)
{
    ByteSpan start = *wire;
    skip_field(wire, field, 0);
    return wire->data && start.data[0] ? (ByteSpan){start.data, start.length - wire->length}
                                       : (ByteSpan){0};
}

ByteSpan loose_take_object(ByteSpan *wire)
{
    return take_whole(wire, 'o');
}

ByteSpan loose_take_array(ByteSpan *wire)
{
    return take_whole(wire, 'a');
}

static void store_integer(char *bytes, uint64_t value, size_t size)
{
    for (; size > 0; value >>= 8)
        bytes[--size] = (char)value;
}

void loose_add_integer(Buf *buf, int64_t value, size_t size)
{
    char bytes[sizeof value];
    assert(size <= sizeof bytes);
    store_integer(bytes, (uint64_t)value, size);
    buf_add(buf, bytes, size);
}

void loose_add_flag(Buf *buf, bool flag)
{
    loose_add_integer(buf, flag, 1);
}

void loose_add_nulls(Buf *buf, size_t count)
{
    loose_add_integer(buf, 0, count);
}

size_t loose_begin_length(Buf *buf, size_t size)
{
    loose_add_integer(buf, 0, size);
    return buf->length;
}

void loose_end_length(Buf *buf, size_t begun, size_t size)
{
    store_integer(buf->data + begun - size, buf->length - begun, size);
}

void loose_add_utf(Buf *buf, const char *text)
{
    size_t begun = loose_begin_length(buf, 2);
    java_text_add(buf, text);
    loose_end_length(buf, begun, 2);
}

void loose_add_text(Buf *buf, const char *text)
{
    loose_add_flag(buf, text != NULL);
    if (text)
        loose_add_utf(buf, text);
}

void loose_add_bytes(Buf *buf, ByteSpan bytes)
{
    loose_add_flag(buf, bytes.data != NULL);
    if (bytes.data)
        bytes_add_string(buf, bytes.data, bytes.length);
}

void loose_add_type(Buf *buf, int type)
{
    loose_add_flag(buf, type != TYPE_NULL);
    if (type != TYPE_NULL)
        loose_add_integer(buf, type, 1);
}

void loose_add_destination(Buf *buf, JmsDestination destination)
{
    loose_add_type(buf, destination.name ? (int)destination.kind : TYPE_NULL);
    if (destination.name)
        loose_add_text(buf, destination.name);
}

void loose_add_marshalled(Buf *buf, ByteSpan object)
{
    if (object.data)
        buf_add(buf, object.data, object.length);
    else
        loose_add_nulls(buf, 1);
}

void loose_add_producer(Buf *buf, const JmsId *id)
{
    loose_add_type(buf, TYPE_PRODUCER_ID);
    loose_add_text(buf, id->connection);
    loose_add_integer(buf, id->producer, 8);
    loose_add_integer(buf, id->session, 8);
}

void loose_add_id(Buf *buf, const JmsId *id)
{
    loose_add_type(buf, id ? TYPE_MESSAGE_ID : TYPE_NULL);
    if (!id)
        return;
    loose_add_text(buf, id->alias);
    loose_add_producer(buf, id);
    loose_add_integer(buf, id->sequence, 8);
    loose_add_integer(buf, id->broker_sequence, 8);
}

#include "probes/kahadb/format/damaged_records.h"

#include "probes/openwire/jms.h"

/* Protobuf tags. A tag combines a field's number with its wire type. */
enum {
    TAG_TYPE = 0x08,
    TAG_NAME = 0x12,
    TAG_DESTINATION = 0x12,
    TAG_ID = 0x1a,
    TAG_PAYLOAD = 0x22
};

static int take_byte(ByteSpan *rest)
{
    ByteSpan byte = bytes_take(rest, 1);
    return byte.data ? byte.data[0] : -1;
}

/* Takes a field whose length fits in one byte. */
static ByteSpan take_short(ByteSpan *rest, int tag)
{
    int length = take_byte(rest) == tag ? take_byte(rest) : -1;
    return length > 0 && length < 0x80 ? bytes_take(rest, (size_t)length) : (ByteSpan){0};
}

/* Whether the next field is an OpenWire message. An ack has the same fields as an add, so only the
 * type of the payload tells them apart. */
static bool starts_message(ByteSpan rest)
{
    if (take_byte(&rest) != TAG_PAYLOAD)
        return false;
    while (take_byte(&rest) >= 0x80)
        continue;
    bytes_take_u32(&rest);
    int type = take_byte(&rest);
    return type >= JMS_PLAIN && type <= JMS_BLOB;
}

static bool take_add(ByteSpan *rest, KahaRecord *record)
{
    ByteSpan destination = take_short(rest, TAG_DESTINATION);
    int type = take_byte(&destination) == TAG_TYPE ? take_byte(&destination) : -1;
    ByteSpan name = take_short(&destination, TAG_NAME), id = take_short(rest, TAG_ID);
    if ((type != KAHA_QUEUE && type != KAHA_TOPIC) || !name.data || destination.length || !id.data)
        return false;
    *record = (KahaRecord){.command = KAHA_ADD,
                           .destination_type = (KahaDestinationType)type,
                           .destination = name,
                           .message_id = id};
    return starts_message(*rest);
}

bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record)
{
    for (; rest->length; rest->data++, rest->length--) {
        ByteSpan after = *rest;
        if (*rest->data == TAG_DESTINATION && take_add(&after, record)) {
            *rest = after;
            return true;
        }
    }
    return false;
}

#include "probes/kahadb/format/damaged_records.h"

#include "probes/openwire/jms.h"

/* Protocol buffers' tags: a field's number, and how it is written. */
enum {
    TAG_TYPE = 0x08,
    TAG_NAME = 0x12,
    TAG_DESTINATION = 0x12,
    TAG_ID = 0x1a,
    TAG_PAYLOAD = 0x22
};

static int take_byte(ByteSpan *wire)
{
    ByteSpan byte = bytes_take(wire, 1);
    return byte.data ? byte.data[0] : -1;
}

/* A field whose length fits in one byte. */
static ByteSpan take_short(ByteSpan *wire, int tag)
{
    int length = take_byte(wire) == tag ? take_byte(wire) : -1;
    return length > 0 && length < 0x80 ? bytes_take(wire, (size_t)length) : (ByteSpan){0};
}

/* An ack has the same fields as an add, up to what its payload is. */
static bool starts_message(ByteSpan wire)
{
    if (take_byte(&wire) != TAG_PAYLOAD)
        return false;
    while (take_byte(&wire) >= 0x80)
        continue;
    bytes_take_u32(&wire);
    int type = take_byte(&wire);
    return type >= JMS_PLAIN && type <= JMS_BLOB;
}

static bool take_add(ByteSpan *wire, KahaRecord *record)
{
    ByteSpan destination = take_short(wire, TAG_DESTINATION);
    int type = take_byte(&destination) == TAG_TYPE ? take_byte(&destination) : -1;
    ByteSpan name = take_short(&destination, TAG_NAME), id = take_short(wire, TAG_ID);
    if ((type != KAHA_QUEUE && type != KAHA_TOPIC) || !name.data || destination.length || !id.data)
        return false;
    *record = (KahaRecord){.command = KAHA_ADD,
                           .destination_type = (KahaDestinationType)type,
                           .destination = name,
                           .message_id = id};
    return starts_message(*wire);
}

bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record)
{
    for (; rest->length; rest->data++, rest->length--) {
        ByteSpan wire = *rest;
        if (*rest->data == TAG_DESTINATION && take_add(&wire, record)) {
            *rest = wire;
            return true;
        }
    }
    return false;
}

/* The primitives of OpenWire's loose encoding. Taking more than there is invalidates the ByteSpan
 * and gives zero, so a caller checks `data` once, at the end. */
#ifndef AMQTOP_OPENWIRE_LOOSE_H
#define AMQTOP_OPENWIRE_LOOSE_H

#include "probes/openwire/jms.h"

/* The type codes, other than those of messages and destinations. */
typedef enum {
    TYPE_NULL = 0,
    TYPE_WIRE_FORMAT_INFO = 1,
    TYPE_BROKER_INFO = 2,
    TYPE_CONNECTION_INFO = 3,
    TYPE_SESSION_INFO = 4,
    TYPE_CONSUMER_INFO = 5,
    TYPE_PRODUCER_INFO = 6,
    TYPE_TRANSACTION_INFO = 7,
    TYPE_DESTINATION_INFO = 8,
    TYPE_REMOVE_SUBSCRIPTION = 9,
    TYPE_KEEP_ALIVE = 10,
    TYPE_SHUTDOWN = 11,
    TYPE_REMOVE_INFO = 12,
    TYPE_FLUSH = 15,
    TYPE_CONNECTION_ERROR = 16,
    TYPE_DISPATCH = 21,
    TYPE_ACK = 22,
    TYPE_RESPONSE = 30,
    TYPE_EXCEPTION_RESPONSE = 31,
    TYPE_DATA_ARRAY_RESPONSE = 33,
    TYPE_SUBSCRIPTION_INFO = 55,
    TYPE_BRIDGE_FILTER = 91,
    TYPE_MESSAGE_ID = 110,
    TYPE_LOCAL_TRANSACTION_ID = 111,
    TYPE_XA_TRANSACTION_ID = 112,
    TYPE_CONNECTION_ID = 120,
    TYPE_SESSION_ID = 121,
    TYPE_CONSUMER_ID = 122,
    TYPE_PRODUCER_ID = 123,
    TYPE_BROKER_ID = 124,
} LooseType;

/* The bytes that follow a command's type: its number, and whether it wants a reply. */
enum { LOOSE_COMMAND_HEAD = 5 };

int64_t loose_take_integer(ByteSpan *wire, size_t size); /* signed, of 1 to 8 bytes */
bool loose_take_flag(ByteSpan *wire);
ByteSpan loose_take_utf(ByteSpan *wire);                   /* what Java's writeUTF() wrote */
const char *loose_take_text(ByteSpan *wire, Arena *arena); /* with no arena it only skips */
ByteSpan loose_take_bytes(ByteSpan *wire);
JmsDestination loose_take_destination(ByteSpan *wire, Arena *arena);

/* Takes the start of a nested object, and gives its type, or TYPE_NULL for a null. */
int loose_take_type(ByteSpan *wire);
void loose_expect(ByteSpan *wire, bool condition); /* invalidates `wire` if false */

/* All the bytes of an object or an array of them; none for a null. */
ByteSpan loose_take_object(ByteSpan *wire);
ByteSpan loose_take_array(ByteSpan *wire);

void loose_add_integer(Buf *buf, int64_t value, size_t size);
void loose_add_flag(Buf *buf, bool flag);
void loose_add_nulls(Buf *buf, size_t count); /* up to 8; a false is the same */
void loose_add_utf(Buf *buf, const char *text);
void loose_add_text(Buf *buf, const char *text);
void loose_add_bytes(Buf *buf, ByteSpan bytes);
void loose_add_destination(Buf *buf, JmsDestination destination);
void loose_add_type(Buf *buf, int type);
void loose_add_marshalled(Buf *buf, ByteSpan object);
void loose_add_producer(Buf *buf, const JmsId *id);
void loose_add_id(Buf *buf, const JmsId *id); /* takes NULL */

/* A length of `size` bytes that is filled in once what it measures has been added. */
size_t loose_begin_length(Buf *buf, size_t size);
void loose_end_length(Buf *buf, size_t begun, size_t size);

#endif

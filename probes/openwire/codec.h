/* Messages and subscriptions in OpenWire's loose encoding without the cache, as KahaDB stores them.
 * A frame starts with its length. Decoding is safe on any bytes, uses memory in proportion to them,
 * and detects the version, from 1 to 12, by itself. */
#ifndef AMQTOP_OPENWIRE_CODEC_H
#define AMQTOP_OPENWIRE_CODEC_H

#include "probes/model/xid.h"
#include "probes/openwire/jms.h"

enum { OPENWIRE_FRAME_LIMIT = 256 * 1024 * 1024 }; /* the default activemq.xml allows 100 MiB */

/* Strings go into the arena, and spans borrow from `frame`. False unless all of it is valid. */
bool codec_read_message(Arena *arena, ByteSpan frame, JmsMessage *message);
bool codec_read_subscription(Arena *arena, ByteSpan frame, JmsSubscription *subscription);

/* Reads only as far as the timestamp, so the frame may end there. Allocates nothing. */
bool codec_peek_times(ByteSpan frame, WallTime *timestamp, WallTime *expiration);

/* The same for a MessageAck: the broker sequence id of the last message that it covers. */
bool codec_peek_ack(ByteSpan frame, int64_t *broker_sequence);

/* The id of the connection of a message's producer, or of a MessageAck's consumer; or NULL. */
const char *codec_peek_connection(Arena *arena, ByteSpan frame);

/* Reads an array of XATransactionIds, and copies their bytes into the arena. */
bool codec_read_xids(Arena *arena, ByteSpan array, Xids *xids);

typedef enum { ACK_POISON = 1 } AckType;

/* Reads who acknowledged a message. `*consumer` is NULL if the broker itself removed it. */
bool codec_read_ack(Arena *arena, ByteSpan frame, const char **consumer, int *type);

/* Copies the message, and all that it points to, into the arena. */
bool codec_copy_message(Arena *arena, const JmsMessage *message, JmsMessage *copy, Error *error);

/* Each adds a frame of version 11, which 12 reads too. */
void codec_add_message(Buf *frames, const JmsMessage *message);
void codec_add_subscription(Buf *frames, const JmsSubscription *subscription,
                            const char *topic); /* one that the subscription matches */

/* As codec_add_message(), or with `old_layout` for a store of a version before 10. */
void codec_add_stored_message(Buf *frames, const JmsMessage *message, bool old_layout);

/* For the client. The first reads what follows a message's type, and the second writes what follows
 * the head of its command. */
void codec_take_message(ByteSpan *wire, Arena *arena, int type, JmsMessage *message);
void codec_add_fields(Buf *command, const JmsMessage *message, const JmsId *producer,
                      ByteSpan transaction, bool old_layout);

#endif

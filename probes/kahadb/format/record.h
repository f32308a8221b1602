/* The records in a batch. Nothing is allocated: every Wire points into the batch, and has no
 * `data` if its field is absent. Text has no NUL at its end. */
#ifndef AMQTOP_KAHADB_FORMAT_RECORD_H
#define AMQTOP_KAHADB_FORMAT_RECORD_H

#include "probes/base/bytes.h"

/* A record is its size (4 bytes), this type, a command (1), a varint length and a protobuf. */
enum { KAHA_USER_RECORD = 1, KAHA_RECORD_HEADER_BYTES = 5, KAHA_RECORD_PEEK_BYTES = 11 };

/* As numbered in the journal. */
typedef enum {
    KAHA_TRACE,
    KAHA_ADD,
    KAHA_REMOVE,
    KAHA_PREPARE,
    KAHA_COMMIT,
    KAHA_ROLLBACK,
    KAHA_REMOVE_DESTINATION,
    KAHA_SUBSCRIPTION,
    KAHA_PRODUCER_AUDIT,
    KAHA_ACK_MAP,
    KAHA_UPDATE,
    KAHA_FIRST_SCHEDULER, /* from here to KAHA_REWRITTEN: only in a scheduler's store */
    KAHA_REWRITTEN = 16,
} KahaCommand;

typedef enum { KAHA_QUEUE, KAHA_TOPIC, KAHA_TEMP_QUEUE, KAHA_TEMP_TOPIC } KahaDestinationType;

/* mKahaDB stores a local transaction as an XA one of this format. */
enum { KAHA_LOCAL_XA_FORMAT = 61616 };

typedef struct {
    ByteSpan key; /* the same bytes in each record of a transaction; absent outside one */
    bool xa;
    int64_t number;  /* XA: the format; local: its number on the connection */
    ByteSpan global; /* XA: the global id; local: the connection's id */
    ByteSpan branch;
} KahaTransaction;

/* An update has the fields of the add that it wraps. */
typedef struct {
    KahaCommand command;
    ByteSpan whole; /* the record, from its size field on */
    KahaTransaction transaction;
    KahaDestinationType destination_type;
    ByteSpan destination;
    ByteSpan message_id;
    ByteSpan subscription; /* CLIENT:NAME, also on a topic's acks */
    /* OpenWire: the message, the ack, or the SubscriptionInfo, which an unsubscribe lacks. Else a
     * trace's text, or the Java serialization of an audit or an ack map. */
    ByteSpan payload;
    bool retroactive;
    bool priority_supported;
    int64_t priority;
    int64_t rewritten_from; /* KAHA_REWRITTEN: the file whose acks follow */
} KahaRecord;

/* Takes the first record off `rest`, which is not empty. False if it is no command that a broker
 * could load; it is then passed over, or all of `rest` is if its size is wrong. */
bool kaha_next_record(ByteSpan *rest, KahaRecord *record);

/* The size of the record that starts with `header`, or 0 if its two length fields disagree. It
 * needs KAHA_RECORD_PEEK_BYTES bytes, or all of a shorter record. */
size_t kaha_record_size(ByteSpan header);

/* Takes a big-endian number of up to 8 bytes. */
uint64_t kaha_take_uint(ByteSpan *wire, size_t length);

const char *kaha_scheme(KahaDestinationType type); /* "queue://" */

#endif

/* The records in a batch. Nothing is allocated: every slice points into the batch. */
#ifndef AMQTOP_KAHADB_RECORD_H
#define AMQTOP_KAHADB_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `data` is NULL for a field that is absent. Text has no NUL at its end. */
typedef struct {
    const uint8_t *data;
    size_t length;
} KahaSlice;

enum { KAHA_RECORD_HEAD = 5, KAHA_USER_RECORD = 1 }; /* a record's size, and this type byte */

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
    KahaSlice key; /* the same bytes in each record of a transaction; absent outside one */
    bool xa;
    int64_t number;   /* XA: the format; local: its number on the connection */
    KahaSlice global; /* XA: the global id; local: the connection's id */
    KahaSlice branch;
} KahaTransaction;

/* An update has the fields of the add that it wraps. */
typedef struct {
    KahaCommand command;
    KahaSlice whole; /* the record, from its size field on */
    KahaTransaction transaction;
    KahaDestinationType destination_type;
    KahaSlice destination;
    KahaSlice message_id;
    KahaSlice subscription; /* CLIENT:NAME, also on a topic's acks */
    /* OpenWire: the message, the ack, or the SubscriptionInfo, which an unsubscribe lacks. Else a
     * trace's text, or the Java serialization of an audit or an ack map. */
    KahaSlice payload;
    bool retroactive;
    int64_t rewritten_from; /* KAHA_REWRITTEN: the file whose acks follow */
} KahaRecord;

/* Takes the first record off `rest`, which is not empty. False if it is no command that a broker
 * could load; it is then passed over, or all of `rest` is if its size is wrong. */
bool kaha_next_record(KahaSlice *rest, KahaRecord *record);

uint64_t kaha_big_endian(const uint8_t *bytes, size_t length);

#endif

/* The records of a KahaDB journal.
 *
 * probes/kahadb/format knows the bytes of a store, and nothing of their meaning. A journal is a
 * sequence of files, db-1.log, db-2.log and so on. A file is a sequence of batches
 * (journal_reader.h), and a batch is a sequence of records, each of which holds one command (this
 * file). index.h reads db.data, and writer.h makes new journal files. Any input may be damaged, so
 * every length is checked.
 *
 * Parsing a record allocates nothing. Every ByteSpan points into the batch, and has no `data` if
 * its field is absent. Text is not terminated by a NUL. */
#ifndef AMQTOP_KAHADB_FORMAT_RECORD_H
#define AMQTOP_KAHADB_FORMAT_RECORD_H

#include "probes/model/xid.h"

/* A record is its size (4 bytes), its type (1 byte, KAHA_USER_RECORD), its command (1 byte), the
 * length of the rest (a varint), and a protobuf message. */
enum { KAHA_USER_RECORD = 1, KAHA_RECORD_HEADER_BYTES = 5, KAHA_RECORD_PEEK_BYTES = 11 };

/* The values are the command numbers in the journal. */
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
    KAHA_FIRST_SCHEDULER, /* from here up to KAHA_REWRITTEN: only in a scheduler's store */
    KAHA_ADD_JOB = KAHA_FIRST_SCHEDULER,
    KAHA_RESCHEDULE_JOB,
    KAHA_REMOVE_JOB,
    KAHA_REMOVE_JOBS,
    KAHA_DESTROY_SCHEDULER,
    KAHA_REWRITTEN,
} KahaCommand;

typedef enum { KAHA_QUEUE, KAHA_TOPIC, KAHA_TEMP_QUEUE, KAHA_TEMP_TOPIC } KahaDestinationType;

/* mKahaDB stores a local transaction as an XA transaction with this format id. */
enum { KAHA_LOCAL_XA_FORMAT = XID_LOCAL_FORMAT };

typedef struct {
    ByteSpan key; /* the same bytes in each record of a transaction; absent outside a transaction */
    bool xa;
    int64_t number;  /* XA: the format id; local: the transaction's number on its connection */
    ByteSpan global; /* XA: the global id; local: the connection's id */
    ByteSpan branch;
} KahaTransaction;

/* A KAHA_UPDATE has the fields of the add that it wraps. */
typedef struct {
    KahaCommand command;
    ByteSpan whole; /* the record, from its size field on */
    KahaTransaction transaction;
    KahaDestinationType destination_type;
    ByteSpan destination;
    ByteSpan message_id;
    ByteSpan subscription; /* CLIENT:NAME; a topic's acks have it too */
    /* The message, the ack or the SubscriptionInfo, in OpenWire; an unsubscribe has none. Otherwise
     * the text of a trace, or the Java serialization of a producer audit or an ack map. */
    ByteSpan payload;
    bool retroactive;
    bool priority_supported;
    int64_t priority;
    int64_t rewritten_from; /* KAHA_REWRITTEN: the file from which ack compaction copied */
} KahaRecord;

/* Takes the first record off `rest`, which must not be empty. Returns false if a broker could not
 * load the record. It is then skipped, and if its size is wrong, so is all of `rest`. */
bool kaha_next_record(ByteSpan *rest, KahaRecord *record);

enum { KAHA_ANY_TIME = -1 }; /* the `time` of a KAHA_REMOVE_JOB that names only the id */

/* A record of a scheduler's store. Times are milliseconds since 1970. The two commands that remove
 * many jobs have no id, and remove those that are due from `time` to `next_time`. */
typedef struct {
    ByteSpan id;
    int64_t time;      /* when the job was due before this record */
    int64_t next_time; /* when it is due after an add or a reschedule */
    int32_t runs;      /* KAHA_RESCHEDULE_JOB: how often the job has run */

    /* Only KAHA_ADD_JOB has the rest. */
    int64_t start_time, delay, period;
    int32_t repeat;
    ByteSpan cron;
    ByteSpan message; /* in OpenWire */
} KahaJob;

/* Reads the fields of a scheduler's command, as kaha_next_record() gave it. */
bool kaha_read_job(const KahaRecord *record, KahaJob *job);

/* Finds the next add in a damaged range, and moves `rest` past the message id. Only the record's
 * destination and id are set, and no checksum covers them. Names over 120 bytes are not found. */
bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record);

/* Returns the size of the record that starts with `header`, or 0 if its two length fields disagree.
 * `header` must have KAHA_RECORD_PEEK_BYTES bytes, or all of a shorter record. */
size_t kaha_record_size(ByteSpan header);

/* Takes a big-endian number of up to 8 bytes. */
uint64_t kaha_take_uint(ByteSpan *rest, size_t length);

const char *kaha_scheme(KahaDestinationType type); /* "queue://" */

#endif

/* A message as ActiveMQ sends and stores it. Nothing here owns memory.
 *
 * A string is NULL where Java has null, and so is a ByteSpan with no `data`. Strings are UTF-8,
 * except that U+0000 and a lone surrogate keep Java's encoding, so that they are written back
 * unchanged. */
#ifndef AMQTOP_OPENWIRE_JMS_H
#define AMQTOP_OPENWIRE_JMS_H

#include "probes/base/bytes.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"

/* The broker gives a dead letter this property. */
#define CAUSE_PROPERTY "dlqDeliveryFailureCause"

/* When amqtop sends a message again under a new id, these have its previous id and its first. */
#define ORIGINAL_ID_PROPERTY "amqtopOriginalId"
#define FIRST_ID_PROPERTY "amqtopFirstId"

/* The values of these two are OpenWire's type codes. */
typedef enum {
    JMS_PLAIN = 23,
    JMS_BYTES,
    JMS_MAP,
    JMS_OBJECT,
    JMS_STREAM,
    JMS_TEXT,
    JMS_BLOB,
} JmsBodyKind;

typedef enum { JMS_QUEUE = 100, JMS_TOPIC, JMS_TEMP_QUEUE, JMS_TEMP_TOPIC } JmsDestinationKind;

typedef struct {
    JmsDestinationKind kind;
    const char *name; /* NULL for no destination */
} JmsDestination;

typedef struct {
    const char *connection;
    int64_t session, producer, sequence; /* with `connection`, these make the id unique */
    int64_t broker_sequence;
    const char *alias; /* the id that an AMQP client gave it (textView), or NULL */
} JmsId;

typedef struct {
    JmsBodyKind kind;
    JmsId id;
    JmsDestination destination, reply_to;
    JmsDestination original_destination; /* of a dead letter, or of one that was forwarded */
    const char *correlation_id, *type, *group_id, *user_id;
    int32_t group_sequence, redeliveries;
    uint8_t priority;
    bool persistent, compressed, droppable, first_of_group, bridged;
    WallTime timestamp, expiration; /* 0 for none */
    WallTime arrival, broker_in, broker_out;

    /* These stay as they were marshalled. */
    ByteSpan body;       /* still compressed, if it was; an object is never deserialised */
    ByteSpan properties; /* see properties.h */
    ByteSpan attachment; /* what an advisory is about */
    ByteSpan broker_path, cluster;
    /* The id of the transaction that sent it. The client sends its own instead. */
    ByteSpan transaction;

    const char *blob_url, *blob_type;
    bool blob_deleted_by_broker;

    bool old_layout; /* it was decoded from a version before 10 */
} JmsMessage;

/* All that is needed to create a durable subscription. */
typedef struct {
    const char *client_id, *name;
    const char *topic; /* as it was subscribed to, wildcards included */
    const char *selector;
    bool no_local;
} JmsSubscription;

const char *jms_kind_name(JmsBodyKind kind); /* "text" */

const char *jms_scheme(JmsDestinationKind kind); /* "queue://" */

JmsDestination jms_queue(const char *name);
bool jms_same_destination(JmsDestination a, JmsDestination b);
const char *jms_destination_text(Arena *arena, JmsDestination destination); /* queue://a, or NULL */

/* Whether a broker takes the name for exactly this destination, not for a list, a wildcard, a name
 * with options, or another name. The client checks this itself; a plan may want to know sooner. */
bool jms_check_name(const char *name, Error *error);

const char *jms_id_text(Arena *arena, const JmsId *id); /* JMSMessageID */
const char *jms_id_key(Arena *arena, const JmsId *id);  /* as KahaDB has it: never the alias */
JmsId jms_id_copy(Arena *arena, const JmsId *id);

bool jms_has_expired(const JmsMessage *message, WallTime now);

#endif

/* The inside of a connection: commands, their replies, and the messages that arrive meanwhile. */
#ifndef AMQTOP_OPENWIRE_PROTOCOL_H
#define AMQTOP_OPENWIRE_PROTOCOL_H

#include "probes/openwire/connection.h"
#include "probes/openwire/loose.h"

enum { ONLY_SESSION = 1, ONLY_PRODUCER = 1 };

/* A dispatch, from its message on. */
typedef struct Dispatch {
    struct Dispatch *next;
    size_t length;
    unsigned char bytes[];
} Dispatch;

typedef struct OpenWire {
    Arena *arena;
    OpenWireConnection *connection; /* NULL once it has ended */
    Error fault; /* why it ended, or what the broker refused of that which did not wait */
    const char *address, *id;

    /* What the broker said of itself. */
    int version;
    Millis inactivity;
    int64_t frame_limit;
    bool introduced;
    const char *broker_id;

    Buf command; /* being built */
    int32_t commands, answered;
    Error refusal; /* in the last answer */

    int64_t consumers, consumer; /* how many there have been; the present one, or 0 */
    JmsDestination source;
    bool browsing, browsed;
    bool removes;       /* an acknowledgement does */
    int unacknowledged; /* of a browse */
    int window;         /* its prefetch, if it asks for more only when it has run out; else 0 */
    JmsId given_id;     /* of the last message; it is in `given_arena` */
    Dispatch *first, *last, *given;
    Arena *given_arena;

    bool producing;
    int64_t sends, transactions;
    Buf transaction; /* its id; empty outside one */
} OpenWire;

/* Starts a command, whose fields the caller adds. One of the next three then sends it. */
Buf *protocol_begin(OpenWire *client, int type);
void protocol_post(OpenWire *client);
bool protocol_request(OpenWire *client, Deadline deadline, Error *error);
bool protocol_request_change(OpenWire *client, Deadline deadline,
                             Error *error); /* see client_write.h */

/* After posting: waits while too much has yet to leave. */
bool protocol_wait_for_backlog(OpenWire *client, Deadline deadline, Error *error);

/* Deals with what has come, waiting for some if need be. A timeout does not end the connection. */
bool protocol_receive(OpenWire *client, Deadline deadline, Error *error);

bool protocol_check(const OpenWire *client, Error *error);
void protocol_add_id(OpenWire *client, LooseType type); /* of the connection, session or consumer */
void protocol_begin_removal(OpenWire *client, LooseType type); /* of one of those */
ByteSpan protocol_transaction(const OpenWire *client);         /* no bytes outside one */
void protocol_drop_dispatches(OpenWire *client);

typedef struct {
    JmsDestination source;
    const char *selector, *subscription;
    int prefetch;
    bool browsing, no_local;
    bool as_bridge; /* as a network of brokers would */
    bool at_once;   /* what the broker has for it comes before the reply */
} ConsumerOptions;

bool protocol_start_consumer(OpenWire *client, ConsumerOptions options, Deadline deadline,
                             Error *error);
bool protocol_stop_consumer(OpenWire *client, Deadline deadline, Error *error);
void protocol_begin_ack(OpenWire *client, int kind, const JmsId *first, const JmsId *last,
                        int count);

#endif

/* The layer below the client's calls: commands, their replies, and the messages that arrive in
 * between. A command is built in the client's one buffer, and only the latest can await a reply. */
#ifndef AMQTOP_OPENWIRE_PROTOCOL_H
#define AMQTOP_OPENWIRE_PROTOCOL_H

#include "probes/openwire/connection.h"
#include "probes/openwire/loose.h"

enum { ONLY_SESSION = 1, ONLY_PRODUCER = 1 };

/* The operations of a TransactionInfo. */
enum {
    TRANSACTION_BEGIN = 0,
    TRANSACTION_COMMIT = 2,
    TRANSACTION_COMMIT_PREPARED = 3,
    TRANSACTION_ROLLBACK = 4,
    TRANSACTION_RECOVER = 5,
};

/* A received MessageDispatch, from its message on. */
typedef struct Dispatch {
    struct Dispatch *next;
    size_t length;
    unsigned char bytes[];
} Dispatch;

typedef struct OpenWire {
    Arena *arena;
    OpenWireConnection *connection; /* NULL once the connection has ended */
    /* Why the connection ended, or why the broker refused a command that awaited no reply. */
    Error failure;
    const char *address, *id;

    /* What the broker reported about itself. */
    int version;
    Millis inactivity;
    int64_t frame_limit;
    bool has_broker_info;
    const char *broker_id;

    Buf command; /* being built */
    int32_t commands, answered;
    Error reply_error; /* the exception in the last reply, if any */
    Buf reply_data;    /* the marshalled array in the last reply, if any */

    int64_t consumers, consumer; /* how many were started; the id of the present one, or 0 */
    JmsDestination source;
    bool browsing, browse_ended;
    bool ack_removes;
    int unacknowledged; /* messages of a browse */
    int window;         /* the prefetch, if it is refilled only once it is used up; else 0 */
    JmsId current_id;   /* of the last message; it is in `current_arena` */
    Dispatch *first, *last, *current;
    Arena *current_arena;

    bool producing;
    int64_t sends, transactions;
    Buf transaction; /* the marshalled id of the open transaction; else empty */
} OpenWire;

/* Starts a command, whose fields the caller adds. One of the next three functions then sends it:
 * without a reply, with one, or as a change by the rules of client_write.h. */
Buf *protocol_begin(OpenWire *client, int type);
void protocol_post(OpenWire *client);
bool protocol_request(OpenWire *client, Deadline deadline, Error *error);
bool protocol_request_change(OpenWire *client, Deadline deadline, Error *error);

/* The two halves of protocol_request_change(). What is posted between them is sent together with
 * the change. */
bool protocol_prepare_change(OpenWire *client, Deadline deadline, Error *error);
bool protocol_await_change(OpenWire *client, Deadline deadline, Error *error);

/* Waits while too many bytes are still unsent. */
bool protocol_wait_for_backlog(OpenWire *client, Deadline deadline, Error *error);

/* Processes the frames that have arrived, waiting for some if necessary. A timeout does not end the
 * connection. */
bool protocol_receive(OpenWire *client, Deadline deadline, Error *error);

/* False, with the cause, once the client has failed. */
bool protocol_check(const OpenWire *client, Error *error);
void protocol_add_id(OpenWire *client, LooseType type); /* of the connection, session or consumer */
void protocol_begin_removal(OpenWire *client, LooseType type); /* of the same */
ByteSpan protocol_transaction(const OpenWire *client);         /* no bytes outside one */
void protocol_drop_dispatches(OpenWire *client);

typedef struct {
    JmsDestination source;
    const char *selector, *subscription;
    int prefetch;
    bool browsing, no_local;
    bool as_bridge;   /* as a network subscription */
    bool synchronous; /* pending messages arrive before the reply */
} ConsumerOptions;

bool protocol_start_consumer(OpenWire *client, ConsumerOptions options, Deadline deadline,
                             Error *error);
bool protocol_stop_consumer(OpenWire *client, Deadline deadline, Error *error);
void protocol_begin_ack(OpenWire *client, int kind, const JmsId *first, const JmsId *last,
                        int count);

#endif

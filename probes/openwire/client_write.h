/* The calls that change a broker. A change is sent only once. If it may have reached the broker and
 * no reply came, the error is ERROR_UNCERTAIN; any other error means that it was not made. Once a
 * change has been sent, a cancellation does not end the wait for its reply.
 *
 * Inside a transaction, sends and acknowledgements do not wait, and the commit is the change. A
 * refusal by the broker's access rules is ERROR_FORBIDDEN. */
#ifndef AMQTOP_OPENWIRE_CLIENT_WRITE_H
#define AMQTOP_OPENWIRE_CLIENT_WRITE_H

#include "probes/openwire/client.h"

/* Starts a consumer. openwire_receive() then gives the messages, including expired ones. The broker
 * sends `prefetch` messages ahead of the acknowledgements, and all of them may be in amqtop's
 * memory at once. `selector` may be NULL. */
bool openwire_consume(OpenWire *client, const char *queue, const char *selector, int prefetch,
                      Deadline deadline, Error *error);

/* The same, as a network bridge. The queue then forgets each id as it is acknowledged, so
 * openwire_requeue() is not taken for a duplicate. */
bool openwire_consume_as_bridge(OpenWire *client, const char *queue, const char *selector,
                                int prefetch, Deadline deadline, Error *error);

/* Starts a browser whose acknowledgements remove messages, as those of a network subscription do
 * (see ActiveMQ's QueueBrowserSubscription). Network bridges ignore browsers, so this one creates
 * no demand on other brokers. Like any browse, it ends with RECEIVE_END, and includes the messages
 * that are in flight to a consumer. */
bool openwire_consume_as_browser(OpenWire *client, const char *queue, const char *selector,
                                 int prefetch, Deadline deadline, Error *error);

/* The values are OpenWire's. */
typedef enum {
    ACK_RANGE = 2,      /* removes all `count` that were received from `first` to `last` */
    ACK_INDIVIDUAL = 4, /* removes `last` */
} AckKind;

typedef struct {
    AckKind kind;
    const JmsId *first; /* NULL for the oldest that has not been removed */
    const JmsId *last;
    int count;
} Acknowledgement;

bool openwire_ack(OpenWire *client, Acknowledgement ack, Deadline deadline, Error *error);

/* Sends the message to its `destination` unchanged, but under a new id, which `message` gets. */
bool openwire_send(OpenWire *client, JmsMessage *message, Deadline deadline, Error *error);

/* Sends a message from openwire_consume_as_bridge() under its own id. Call this after its
 * acknowledgement, in the same transaction. */
bool openwire_requeue(OpenWire *client, const JmsMessage *message, Deadline deadline, Error *error);

/* Returns once the broker has processed every earlier command. */
bool openwire_flush(OpenWire *client, Deadline deadline, Error *error);

/* A local transaction. The broker keeps the sent messages in memory until the commit, and blocks at
 * its memory limit, so stay within these sizes. Commit and rollback end the transaction even if
 * they fail. A rollback with no open transaction does nothing. */
enum { TRANSACTION_MESSAGES = 100, TRANSACTION_BYTES = 128 * 1024 };
void openwire_begin(OpenWire *client);
bool openwire_commit(OpenWire *client, Deadline deadline, Error *error);
bool openwire_rollback(OpenWire *client, Deadline deadline, Error *error);

/* Commits or rolls back a prepared XA transaction, as its transaction manager would. The broker
 * also rolls back one that is not prepared, so `xid` must be from openwire_list_prepared(). */
bool openwire_resolve(OpenWire *client, const Xid *xid, bool commit, Deadline deadline,
                      Error *error);

/* Starts a consumer for openwire_remove_queue(). The broker sends it each message before any later
 * reply. `selector` may be NULL. */
bool openwire_watch_queue(OpenWire *client, const char *queue, const char *selector,
                          Deadline deadline, Error *error);

/* Removes the queue with its messages. The broker refuses while it has a consumer or a browser. The
 * client's own consumer ends immediately before the removal, and openwire_receive() still gives
 * the messages that it was sent. */
bool openwire_remove_queue(OpenWire *client, const char *queue, Deadline deadline, Error *error);

/* Creates a durable subscription, and leaves it offline. The connection must have the
 * subscription's client id. A subscription of the same name with another topic or selector is
 * replaced, and its messages are lost. */
bool openwire_subscribe(OpenWire *client, const JmsSubscription *subscription, Deadline deadline,
                        Error *error);

#endif

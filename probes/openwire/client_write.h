/* What a connection can change. A change is sent once. If it may have reached the broker and no
 * reply came, the error is ERROR_UNCERTAIN; any other error means that it was not made. Once a
 * change has left, cancelling does not cut the wait for its reply short.
 *
 * Inside a transaction, sends and acknowledgements do not wait, and the commit is the change. A
 * refusal by the broker's access rules is ERROR_FORBIDDEN. */
#ifndef AMQTOP_OPENWIRE_CLIENT_WRITE_H
#define AMQTOP_OPENWIRE_CLIENT_WRITE_H

#include "probes/openwire/client.h"

/* Then openwire_receive() gives the messages, expired ones too. The broker sends `prefetch` ahead
 * of the acknowledgements, and all of those may be in memory here. `selector` may be NULL. */
bool openwire_consume(OpenWire *client, const char *queue, const char *selector, int prefetch,
                      Deadline deadline, Error *error);

/* The same, and the queue forgets each id as it is acknowledged, so that it may be put back. */
bool openwire_consume_as_bridge(OpenWire *client, const char *queue, const char *selector,
                                int prefetch, Deadline deadline, Error *error);

/* A browser whose acknowledgements remove messages, as those of a network subscription do (see
 * ActiveMQ's QueueBrowserSubscription). Network bridges ignore browsers, so it is no demand for
 * them. Like any browse it ends with RECEIVE_END, and includes what is in flight to a consumer. */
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

/* Sends it to its `destination` as it is, but under a new id, which is put into `message`. */
bool openwire_send(OpenWire *client, JmsMessage *message, Deadline deadline, Error *error);

/* Sends a borrowed message under its own id, later in the transaction that acknowledges it. */
bool openwire_requeue(OpenWire *client, const JmsMessage *message, Deadline deadline, Error *error);

/* A local transaction. The broker holds what is sent in memory until the commit, and blocks at its
 * limit: keep within these. Commit and rollback end it, whatever they give; rolling back when
 * none is open does nothing. */
enum { TRANSACTION_MESSAGES = 100, TRANSACTION_BYTES = 128 * 1024 };
void openwire_begin(OpenWire *client);
bool openwire_commit(OpenWire *client, Deadline deadline, Error *error);
bool openwire_rollback(OpenWire *client, Deadline deadline, Error *error);

/* With whatever it holds. The broker refuses while it has a consumer or a browser. */
bool openwire_remove_queue(OpenWire *client, const char *queue, Deadline deadline, Error *error);

/* Creates it and leaves it offline. The connection must have its client id. One of the same name
 * with another topic or selector is replaced, and its messages are lost. */
bool openwire_subscribe(OpenWire *client, const JmsSubscription *subscription, Deadline deadline,
                        Error *error);

#endif

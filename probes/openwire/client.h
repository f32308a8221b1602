/* probes/openwire is a client for OpenWire, ActiveMQ's own protocol, and the codec for the messages
 * in it, which KahaDB stores in the same encoding.
 *
 * The client has three layers: connection.h carries frames, protocol.h matches commands with their
 * replies, and this header and client_write.h are the calls that the actions use. Only
 * client_write.h can change a broker. The codec (codec.h) is built from the primitives in loose.h,
 * and message_file.h saves messages in an export or a backup.
 *
 * An OpenWire is one connection to one broker, with one browser or consumer at a time. It never
 * reconnects or fails over: after a broken connection or a late reply, every call fails. One thread
 * uses it, and may leave it idle, since it sends its own keep-alives. */
#ifndef AMQTOP_OPENWIRE_CLIENT_H
#define AMQTOP_OPENWIRE_CLIENT_H

#include "probes/base/number.h"
#include "probes/model/xid.h"
#include "probes/openwire/connection.h"
#include "probes/openwire/jms.h"

typedef struct OpenWire OpenWire;

/* Connects and logs in; NULL on failure. Failures that callers tell apart:
 *   ERROR_CLOSED   nothing listens on the port, as a tunnel says; directly it is ERROR_UNREACHABLE
 *   ERROR_TIMEOUT  the port took the connection, and the broker did not answer
 *   ERROR_LOGIN    the login was refused */
OpenWire *openwire_connect(const OpenWireTarget *target, Deadline deadline, Error *error);

/* Closes the connection, within two seconds. The broker rolls back an open transaction, and takes
 * back unacknowledged messages without counting a redelivery. It may be called twice. */
void openwire_close(OpenWire *client);
void openwire_free(OpenWire *client); /* closes it first; takes NULL */

bool openwire_is_open(const OpenWire *client);          /* false once every call would fail */
const char *openwire_address(const OpenWire *client);   /* tcp://127.0.0.1:61616 */
const char *openwire_broker_id(const OpenWire *client); /* new at each start; NULL if not given */

/* The names of the broker's queues, from its advisories. There are none if those are turned off. */
bool openwire_list_queues(OpenWire *client, Arena *arena, Strings *queues, Deadline deadline,
                          Error *error);

/* The broker's time at some moment during the call, from the timestamp of an advisory. UNKNOWN if
 * advisories are turned off or denied. */
bool openwire_read_clock(OpenWire *client, WallTime *stamp, Deadline deadline, Error *error);

/* The prepared XA transactions, as a transaction manager's recovery asks for them. */
bool openwire_list_prepared(OpenWire *client, Arena *arena, Xids *xids, Deadline deadline,
                            Error *error);

/* Starts to browse. `selector` may be NULL. The broker creates the queue if it does not exist. It
 * ends the browse early, and silently, at maxBrowsePageSize or when it is short of memory. */
bool openwire_browse(OpenWire *client, const char *queue, const char *selector, Deadline deadline,
                     Error *error);

/* The same, but the broker sends only `count` messages until the caller asks for one more. With 0
 * the broker only checks the selector, and the caller must not receive. This matters under
 * persistJMSRedelivered, where the broker marks every message that it sends as redelivered, even to
 * a browser. */
bool openwire_browse_with_prefetch(OpenWire *client, const char *queue, const char *selector,
                                   int count, Deadline deadline, Error *error);

typedef enum {
    RECEIVE_MESSAGE,
    RECEIVE_END,     /* of a browse; a consumer has none */
    RECEIVE_TIMEOUT, /* nothing by the deadline; the connection is still good */
    RECEIVE_FAILED,
} ReceiveResult;

/* The next message, which lasts until the next receive or the end of the browser or consumer. A
 * message that has arrived is given even after the deadline, but not after a cancellation. */
ReceiveResult openwire_receive(OpenWire *client, JmsMessage *message, Deadline deadline,
                               Error *error);

/* Ends the browser or consumer, if there is one; so does starting another. Its unacknowledged
 * messages go back without counting as redelivered. End its transaction first. */
bool openwire_stop_consumer(OpenWire *client, Deadline deadline, Error *error);

#endif

/* One OpenWire connection to one broker; it never reconnects or fails over. One thread uses it, and
 * may leave it idle: it keeps itself alive. It has one browser or consumer at a time.
 *
 * After a broken link or a reply that did not come in time, every call fails. */
#ifndef AMQTOP_OPENWIRE_CLIENT_H
#define AMQTOP_OPENWIRE_CLIENT_H

#include "probes/base/number.h"
#include "probes/openwire/connection.h"
#include "probes/openwire/jms.h"

typedef struct OpenWire OpenWire;

/* Connects and logs in; NULL on failure. Failures that callers tell apart:
 *   ERROR_CLOSED   nothing listens on the port, as a tunnel says; directly it is ERROR_UNREACHABLE
 *   ERROR_TIMEOUT  the port took the connection, and the broker did not answer
 *   ERROR_LOGIN    the login was refused */
OpenWire *openwire_connect(const OpenWireTarget *target, Deadline deadline, Error *error);

/* Says goodbye, within two seconds. The broker rolls back what is open, and takes back what was not
 * acknowledged without counting a redelivery. It may be called twice. */
void openwire_close(OpenWire *client);
void openwire_free(OpenWire *client); /* hangs up first; takes NULL */

bool openwire_is_open(const OpenWire *client);          /* false once every call would fail */
const char *openwire_address(const OpenWire *client);   /* tcp://127.0.0.1:61616 */
const char *openwire_broker_id(const OpenWire *client); /* new at each start; NULL if not given */

/* The names of the broker's queues, from its advisories: none if it has those turned off. */
bool openwire_list_queues(OpenWire *client, Arena *arena, Strings *queues, Deadline deadline,
                          Error *error);

/* The broker's time at some moment during the call, from the stamp on an advisory; UNKNOWN if those
 * are turned off or denied. */
bool openwire_read_clock(OpenWire *client, WallTime *stamp, Deadline deadline, Error *error);

/* Starts to browse. `selector` may be NULL. The broker creates a queue that does not exist, and
 * ends early without a word at a policy's cap or when short of memory. */
bool openwire_browse(OpenWire *client, const char *queue, const char *selector, Deadline deadline,
                     Error *error);

/* The same, and the broker sends only `count` messages until one more is asked for. With 0 it only
 * checks the selector, and nothing may be asked for. That matters under persistJMSRedelivered,
 * where the broker marks whatever it sends as redelivered, even to a browser. */
bool openwire_browse_with_prefetch(OpenWire *client, const char *queue, const char *selector,
                                   int count, Deadline deadline, Error *error);

typedef enum {
    RECEIVE_MESSAGE,
    RECEIVE_END,     /* of a browse; a consumer has none */
    RECEIVE_TIMEOUT, /* nothing by the deadline; the connection is still good */
    RECEIVE_FAILED,
} ReceiveResult;

/* The next message, which lasts until the next receive or the end of the browser or consumer. One
 * that has already arrived is given even past the deadline, though not once that is cancelled. */
ReceiveResult openwire_receive(OpenWire *client, JmsMessage *message, Deadline deadline,
                               Error *error);

/* Ends the browser or consumer, if there is one; starting another does so too. What it has not
 * acknowledged goes back without counting as a redelivery. End its transaction first. */
bool openwire_stop_consumer(OpenWire *client, Deadline deadline, Error *error);

#endif

/* The client for Jolokia, the JMX-over-HTTP agent that ActiveMQ ships with its web console.
 *
 * Each reader in this directory fills a Bulk with JMX requests (bulk.h), sends them in one POST
 * (this file), and turns the responses into a value of probes/model. broker_stats.h is the small
 * poll that decides the role of a broker, and inventory.h the large one that lists destinations.
 * The other readers run on demand. Only jolokia_write.h changes a broker.
 *
 * Jolokia can shorten a list without saying so, and ActiveMQ can hide an MBean. The readers check
 * for both, so that a partial list is never taken for a complete one.
 *
 * A reader that returns a shared value never returns NULL, and the caller releases the value. A
 * failure is in its `reading.error`: one of the kinds in link/http.h, ERROR_LOGIN for a refused
 * password, or ERROR_FORBIDDEN for a request that the access policy denies. */
#ifndef AMQTOP_JOLOKIA_JOLOKIA_H
#define AMQTOP_JOLOKIA_JOLOKIA_H

#include "probes/jolokia/broker_login.h"
#include "probes/link/ssh.h"
#include "probes/model/mbeans.h"

/* One HTTP connection to one broker's agent. Only one thread at a time may use it. */
typedef struct Jolokia Jolokia;

/* Does no I/O, and borrows its arguments. `ssh` is the host's session, or NULL if it has none. */
Jolokia *jolokia_new(const BrokerConfig *config, BrokerLogin *login, Ssh *ssh);
void jolokia_free(Jolokia *jolokia); /* takes NULL */

const char *jolokia_broker_name(const Jolokia *jolokia); /* as in the config file */

/* The rest is for the readers in this directory. */

struct Bulk;

/* Sends the bulk, logs in if necessary, and fills in its responses. `reply_limit` is in bytes. Time
 * spent on a prompt or a password command does not count against the deadline. */
bool jolokia_post(Jolokia *jolokia, struct Bulk *bulk, size_t reply_limit, Deadline deadline,
                  Error *error);

/* A read that takes several POSTs under one deadline, or whose duration is recorded. */
typedef struct {
    Jolokia *jolokia;
    Deadline deadline;
    Reading *reading; /* receives the times and the error */
} JolokiaCall;

JolokiaCall call_begin(Jolokia *jolokia, Deadline deadline, Reading *reading);
bool call_post(JolokiaCall *call, struct Bulk *bulk, size_t reply_limit); /* as jolokia_post() */
bool call_end(const JolokiaCall *call); /* true if the read succeeded */

#endif

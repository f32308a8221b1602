/* Reads a broker's MBeans through its Jolokia agent. Nothing here changes a broker.
 *
 * Each read gives a shared value that the caller owns. It is never NULL: a failure is in its
 * `reading.error`, with the kinds of link/http.h, and ERROR_LOGIN or ERROR_FORBIDDEN for a refusal.
 */
#ifndef AMQTOP_JOLOKIA_JOLOKIA_H
#define AMQTOP_JOLOKIA_JOLOKIA_H

#include "probes/base/ask.h"
#include "probes/config/pair.h"
#include "probes/link/ssh.h"
#include "probes/model/mbeans.h"

/* A user and password, shared by every connection that uses them. It finds the password on first
 * use, asks the operator after a 401, and never sends a refused one again. Thread-safe. */
typedef struct BrokerLogin BrokerLogin;

BrokerLogin *broker_login_new(const LoginConfig *config,
                              Asker asker); /* borrows `config`; does no I/O */
void broker_login_free(BrokerLogin *login);

/* One connection, used by one thread. */
typedef struct Jolokia Jolokia;

/* Does no I/O, and borrows its arguments. `ssh` is the host's session, or NULL if it has none. */
Jolokia *jolokia_new(const BrokerConfig *config, BrokerLogin *login, Ssh *ssh);
void jolokia_free(Jolokia *jolokia); /* takes NULL */

/* `previous` is the last one that was read, or NULL; what spans polls carries on from it. Time
 * spent on a prompt or a password command does not count against a deadline. */
const BrokerStats *jolokia_read_stats(Jolokia *jolokia, const BrokerStats *previous,
                                      Deadline deadline);

/* `stats` says which broker to read. It reads more than `detail` if `previous` cannot supply the
 * rest, or if that has grown old. */
Inventory *jolokia_read_inventory(Jolokia *jolokia, const BrokerStats *stats, Detail detail,
                                  const Inventory *previous, Deadline deadline);

/* The MBeans of the broker's transport connectors and network connectors, in the arena. */
bool jolokia_list_connectors(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                             Strings *mbeans, Deadline deadline, Error *error);

/* Browsing pages messages into the broker's memory, so neither of these is ever polled. */
const Browse *jolokia_browse(Jolokia *jolokia, const Destination *queue, Deadline deadline);

/* When the first message of `queue` was sent, without fetching bodies; UNKNOWN if it has none. */
bool jolokia_read_head_timestamp(Jolokia *jolokia, const Destination *queue, WallTime *sent_at,
                                 Deadline deadline, Error *error);

#endif

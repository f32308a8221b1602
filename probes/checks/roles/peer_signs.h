/* What the host of a single broker shows of another broker that uses the same store.
 *
 * A standby on another host leaves no trace, so none of this proves that there is no peer. It only
 * has to show one that writes. Each function returns a clause in the facts' arena, or NULL. */
#ifndef AMQTOP_CHECKS_ROLES_PEER_SIGNS_H
#define AMQTOP_CHECKS_ROLES_PEER_SIGNS_H

#include "probes/checks/roles/broker_facts.h"

/* Follows "so it". */
#define ASK_FOR_PEER \
    "seems to have a peer: name the other broker too, as a second host or in `brokers`"

/* Another broker has opened the store while this one has it open. */
const char *peer_sign_of_writer(const BrokerFacts *facts);

/* That, or another broker has the lock or waits for it. `facts->role` must be set. */
const char *peer_sign_now(const BrokerFacts *facts);

/* Another broker has used the store, and may come back. */
const char *peer_sign_earlier(const BrokerFacts *facts, const Markers *markers);

/* Why a second writer would neither be kept out by the active broker's lock nor be noticed, and
 * the fix. */
const char *why_peer_may_write(const BrokerFacts *facts);

#endif

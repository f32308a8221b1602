/* Finds a broker's OpenWire connector. It is taken from the config key `transport`, or else found
 * through activemq.xml and Jolokia. */
#ifndef AMQTOP_MESSAGES_TRANSPORT_H
#define AMQTOP_MESSAGES_TRANSPORT_H

#include "probes/messages/pair_access.h"
#include "probes/openwire/connection.h"

enum { TRANSPORT_LOGIN_LIMIT = 15 * SECOND };

/* The target's strings are in the arena, or belong to `login`, which is the one for OpenWire. */
bool transport_find(Arena *arena, const PairAccess *access, size_t broker, BrokerLogin *login,
                    OpenWireTarget *target, Error *error);

#endif

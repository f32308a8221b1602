/* How scans, records and reports name a queue and a durable subscription. */
#ifndef AMQTOP_MODEL_NAMES_H
#define AMQTOP_MODEL_NAMES_H

#include "probes/model/mbeans.h"

const char *queue_address(Arena *arena, const char *name); /* queue://orders */
const char *queue_in_address(const char *address);         /* borrowed; NULL if it is not a queue */

const char *destination_address(Arena *arena, DestinationKind kind, const char *name);

/* A queue's bare name, borrowed; or a topic's address. */
const char *destination_label(Arena *arena, DestinationKind kind, const char *name);

/* Returns how a broker would misread this name from a client, as a clause that follows "the
 * broker". Returns NULL if the broker takes the name literally. The name must not be empty. */
const char *destination_name_problem(const char *name);

/* Returns CLIENT:NAME. Either part may contain a colon, so a key cannot be split again. */
const char *subscription_key(Arena *arena, const char *client_id, const char *name);
bool subscription_has_key(const Subscription *subscription, const char *key);
int subscription_compare(const void *left, const void *right); /* the order of an inventory */

/* The result is borrowed from the inventory, or NULL. */
const Subscription *subscription_find(const Inventory *inventory, const char *client_id,
                                      const char *name);

/* The URI of the transport connector with that name in its MBean. Borrowed, or NULL. */
const char *broker_connector_uri(const BrokerStats *stats, const char *connector);

#endif

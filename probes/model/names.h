/* How scans, records and reports name a queue and a durable subscription. */
#ifndef AMQTOP_MODEL_NAMES_H
#define AMQTOP_MODEL_NAMES_H

#include "probes/model/mbeans.h"

const char *queue_address(Arena *arena, const char *name); /* queue://orders */
const char *queue_in_address(const char *address);         /* borrowed; NULL if it is no queue's */

/* What a broker does to this name when a client uses it, as a clause that follows "the broker"; or
 * NULL if it takes the name as it is. The name is not empty. */
const char *destination_name_problem(const char *name);

/* CLIENT:NAME. Either part may hold a colon, so a key cannot be taken apart. */
const char *subscription_key(Arena *arena, const char *client_id, const char *name);
bool subscription_has_key(const Subscription *subscription, const char *key);

/* Borrowed from the inventory; or NULL. */
const Subscription *subscription_find(const Inventory *inventory, const char *client_id,
                                      const char *name);

#endif

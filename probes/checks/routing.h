/* Where the broker puts a message that a client sends to one destination. */
#ifndef AMQTOP_CHECKS_ROUTING_H
#define AMQTOP_CHECKS_ROUTING_H

#include "probes/model/routing.h"

typedef struct {
    Strings copies; /* the other destinations that may get it, as queue://NAME or topic://NAME */
    bool kept;      /* the destination itself is sure to keep it */
} Delivery;

/* A wildcard, such as a virtual topic's Consumer.*.NAME, stands for the destinations of `existing`
 * that it matches; if that is NULL, the wildcard itself is named. The result is in `arena`. */
Delivery routing_deliver(Arena *arena, const Routing *routing, const Inventory *existing,
                         DestinationName destination);

#endif

/* Where the broker puts a message that a client sends to one destination. */
#ifndef AMQTOP_CHECKS_ROUTING_H
#define AMQTOP_CHECKS_ROUTING_H

#include "probes/model/routing.h"

typedef struct {
    Strings copies; /* other destinations that may get it, as queue://NAME or topic://NAME */
    bool kept;      /* the destination itself is certain to keep the message */
} Delivery;

/* A wildcard target, such as a virtual topic's Consumer.*.NAME, is expanded to the destinations of
 * `existing` that it matches. If `existing` is NULL, the result names the wildcard itself. The
 * result belongs to `arena`. */
Delivery routing_deliver(Arena *arena, const Routing *routing, const Inventory *existing,
                         DestinationName destination);

#endif

/* Which consumers and producers belong to a destination. */
#ifndef AMQTOP_CHECKS_CLIENTS_H
#define AMQTOP_CHECKS_CLIENTS_H

#include "probes/model/clients.h"

/* Both allow for a client that names the destination by a wildcard or in a list. */
bool consumer_reads(const ClientConsumer *consumer, DestinationName destination);
bool producer_sends_to(const ClientProducer *producer, DestinationName destination);

/* For client_list_title().
 * The items are borrowed from `clients`, which may be NULL. */
ClientList clients_reading(Arena *arena, const Clients *clients, DestinationName destination);
ClientList clients_sending_to(Arena *arena, const Clients *clients, DestinationName destination);

#endif

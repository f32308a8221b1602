/* The rows of a Clients reading: which attributes each kind of row needs, how they are parsed, and
 * how the rows are joined. This module does no I/O. */
#ifndef AMQTOP_JOLOKIA_CLIENT_ROWS_H
#define AMQTOP_JOLOKIA_CLIENT_ROWS_H

#include "probes/jolokia/jmx.h"
#include "probes/model/clients.h"

typedef struct {
    const char *what; /* names the list in errors */
    const char *attributes;
    JmxVisit *add_row; /* its context is the Clients */
} ClientRows;

extern const ClientRows CONNECTION_ROWS, CONSUMER_ROWS, PRODUCER_ROWS, BRIDGE_ROWS;

/* Its rows are bridges that are down. Read it after BRIDGE_ROWS: it skips a connector that has a
 * bridge. */
extern const ClientRows NETWORK_CONNECTOR_ROWS;

/* Sorts the lists, and removes the rows that were read twice. */
void client_rows_sort(Clients *clients);

/* Gives each connection its protocol, and each consumer and producer the address and protocol of
 * its connection. The lists must be sorted. */
void client_rows_join(Clients *clients, const BrokerStats *stats);

/* Replaces the sightings with those of `before`, updated from the sorted connections. `before` may
 * be `clients` itself, or NULL. */
void client_rows_update_sightings(Clients *clients, const Clients *before, Millis now);

/* Extends the rates of `previous`, which may be NULL. The lists must be sorted. */
void client_rows_carry_over(Clients *clients, const Clients *previous);

#endif

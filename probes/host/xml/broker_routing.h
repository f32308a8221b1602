/* Reads the plugins, virtual destinations and network connectors of a <broker>. */
#ifndef AMQTOP_HOST_XML_BROKER_ROUTING_H
#define AMQTOP_HOST_XML_BROKER_ROUTING_H

#include "probes/host/xml/spring.h"

Routing broker_routing_read(const Spring *spring); /* in `spring->arena` */

#endif

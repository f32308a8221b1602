/* probes/host/xml reads a broker's activemq.xml, without Java and without doing I/O itself. xml.h
 * parses the document into a tree. spring.h adds what Spring would: imports, placeholders and
 * references between beans. This module then extracts the store, the locker, the ports and the dead
 * letter policy, with the help of broker_routing.h, broker_attributes.h and broker_settings.h.
 *
 * Whatever cannot be resolved is reported as unknown, never as its default, because the actions
 * rely on these settings. */
#ifndef AMQTOP_HOST_XML_BROKER_XML_H
#define AMQTOP_HOST_XML_BROKER_XML_H

#include "probes/host/xml/spring.h"

/* The result is in `arena`. `scratch` takes everything else, secrets included. */
BrokerXml broker_xml_read(Arena *arena, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source);

#endif

/* Reads what matters from a broker's activemq.xml. */
#ifndef AMQTOP_HOST_XML_BROKER_XML_H
#define AMQTOP_HOST_XML_BROKER_XML_H

#include "probes/host/xml/spring.h"

/* The result is in `keep`. `scratch` takes the rest, secrets included. A value with a placeholder
 * that cannot be filled in stays unknown. */
BrokerXml broker_xml_read(Arena *keep, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source);

#endif

/* Reads what matters from a broker's activemq.xml. */
#ifndef AMQTOP_HOST_BROKER_XML_H
#define AMQTOP_HOST_BROKER_XML_H

#include "probes/host/launch.h"

/* Finds a placeholder that the JVM's own properties lack, in `files` or the broker's environment.
 * The value lasts as long as the arena given to broker_xml_read(); NULL if there is none. */
typedef struct {
    const char *(*find)(void *context, const char *name, Strings files);
    void *context;
} PropertySource;

/* The result is in `keep`. `scratch` takes the rest, secrets included. A value with a placeholder
 * that cannot be filled in stays unknown. */
BrokerXml broker_xml_read(Arena *keep, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source);

#endif

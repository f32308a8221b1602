/* Reads what matters from a broker's activemq.xml. */
#ifndef AMQTOP_HOST_XML_BROKER_XML_H
#define AMQTOP_HOST_XML_BROKER_XML_H

#include "probes/host/launch.h"

/* What activemq.xml refers to on its host. Each gives a text that lasts as long as `scratch`, or
 * NULL if there is none. */
typedef struct {
    /* A placeholder that the JVM's own properties lack, from `files` or its environment. */
    const char *(*find)(void *context, const char *name, Strings files);
    void *context;
    const char *(*read)(void *context, const char *path); /* an imported file; may be NULL */
    const char *directory;                                /* that of activemq.xml; may be NULL */
} PropertySource;

/* The result is in `keep`. `scratch` takes the rest, secrets included. A value with a placeholder
 * that cannot be filled in stays unknown. */
BrokerXml broker_xml_read(Arena *keep, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source);

#endif

/* Which properties of <broker> and of its persistence adapter amqtop understands. */
#ifndef AMQTOP_HOST_XML_BROKER_ATTRIBUTES_H
#define AMQTOP_HOST_XML_BROKER_ATTRIBUTES_H

#include "probes/host/xml/spring.h"

/* The properties that are set and not understood, as "NAME of <ELEMENT>", in `spring->arena`. */
Strings broker_attributes_unknown(const Spring *spring);

/* Whether that property of <broker>, <kahaDB>, <mKahaDB> or <filteredKahaDB> is harmless or
 * handled. */
bool broker_attribute_is_known(const char *element, const char *name);

#endif

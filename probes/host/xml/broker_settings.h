/* Flattens <broker> into settings that can be compared between hosts, whatever their order. */
#ifndef AMQTOP_HOST_XML_BROKER_SETTINGS_H
#define AMQTOP_HOST_XML_BROKER_SETTINGS_H

#include "probes/host/xml/xml.h"
#include "probes/model/installation.h"

/* The result is in `arena`, and contains no secret. */
XmlSettings broker_settings_read(Arena *arena, Arena *scratch, const XmlElement *broker);

#endif

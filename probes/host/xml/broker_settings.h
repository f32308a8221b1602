/* Flattens <broker> into settings that can be compared between hosts, whatever their order. */
#ifndef AMQTOP_HOST_XML_BROKER_SETTINGS_H
#define AMQTOP_HOST_XML_BROKER_SETTINGS_H

#include "probes/host/xml/xml.h"
#include "probes/model/installation.h"

/* The result belongs to `keep`, and holds no secret. */
XmlSettings broker_settings_read(Arena *keep, Arena *scratch, const XmlElement *broker);

#endif

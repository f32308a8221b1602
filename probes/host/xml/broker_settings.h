/* Flattens <broker> into settings that can be compared between hosts, whatever their order. */
#ifndef AMQTOP_HOST_XML_BROKER_SETTINGS_H
#define AMQTOP_HOST_XML_BROKER_SETTINGS_H

#include "probes/host/xml/spring.h"
#include "probes/model/installation.h"

/* The result is in `spring->arena`, and contains no secret. */
XmlSettings broker_settings_read(const Spring *spring);

#endif

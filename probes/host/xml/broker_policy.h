/* Reads what activemq.xml's policy map does with dead letters. */
#ifndef AMQTOP_HOST_XML_BROKER_POLICY_H
#define AMQTOP_HOST_XML_BROKER_POLICY_H

#include "probes/host/xml/spring.h"

void broker_policy_read(const Spring *spring, BrokerXml *xml);

/* What a <policyEntry> or <filteredKahaDB> is for, such as "queue Q.>". It belongs to `keep`. */
const char *broker_policy_destinations(const Spring *spring, const XmlElement *entry);

#endif

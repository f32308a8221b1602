/* The settings in activemq.xml by which a send or a consumer affects more than the destination that
 * it names. */
#ifndef AMQTOP_MODEL_ROUTING_H
#define AMQTOP_MODEL_ROUTING_H

#include "probes/model/mbeans.h"

typedef struct {
    DestinationKind kind;
    const char *name; /* may have wildcards; it is never a list */
} DestinationName;

/* A composite queue or topic, a virtual topic, or the mirror of every queue. */
typedef struct {
    DestinationKind kind;
    const char *pattern;            /* matches the destinations whose messages are forwarded */
    bool forward_only;              /* those destinations do not keep the messages themselves */
    ARRAY(DestinationName) targets; /* of a composite destination, whatever their selectors */
    /* A virtual topic or a mirror forwards a message for NAME to PREFIX NAME POSTFIX, from a topic
     * to queues or from a queue to a topic. `prefix` is NULL for a composite destination. */
    const char *prefix, *postfix;
} ForwardingRule;

typedef struct {
    ARRAY(ForwardingRule) rules;
    Strings header_changes; /* clauses, such as "populateJMSXUserID sets JMSXUserID" */
    /* Their names; a bridge from another broker is only in that broker's XML. */
    Strings network_connectors;
    Strings unknown; /* plugins and interceptors whose effect amqtop does not know */
    /* Patterns of the queues under persistJMSRedelivered, where even a browse changes messages. */
    Strings marks_redelivered;
    bool reloads; /* the runtimeConfigurationPlugin applies edits without a restart */
} Routing;

#endif

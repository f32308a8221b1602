/* What in activemq.xml makes a send, or a consumer, reach further than the destination it names. */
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
    const char *pattern;            /* of the destinations whose messages it forwards */
    bool forward_only;              /* those destinations do not keep the messages themselves */
    ARRAY(DestinationName) targets; /* of a composite destination, whatever their selectors */
    /* The other two forward a message for NAME to PREFIX NAME POSTFIX, of the other kind. `prefix`
     * is NULL for a composite destination. */
    const char *prefix, *postfix;
} ForwardingRule;

typedef struct {
    ARRAY(ForwardingRule) rules;
    Strings header_changes;     /* clauses, such as "populateJMSXUserID sets JMSXUserID" */
    Strings network_connectors; /* their names. A bridge from another broker is in its XML alone */
    Strings unknown;            /* plugins and interceptors whose effect amqtop cannot tell */
    /* Patterns of the queues under persistJMSRedelivered, where even a browse changes messages. */
    Strings marks_redelivered;
    bool reloads; /* the runtimeConfigurationPlugin applies edits without a restart */
} Routing;

#endif

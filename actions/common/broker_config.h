/* What the broker's configuration means for an action. Actions ask here instead of reading
 * activemq.xml themselves. The answers come from that file and its imports as of the latest
 * refresh, and from the MBeans. Texts and lists last as long as the task. */
#ifndef AMQTOP_ACTIONS_BROKER_CONFIG_H
#define AMQTOP_ACTIONS_BROKER_CONFIG_H

#include "actions/common/mbeans.h"

/* Sending */

/* What the broker does with a message that a client sends to one destination. */
typedef struct {
    Strings copies; /* who else may get it: queue://NAME, topic://NAME, or a topic's bridges */
    bool kept;      /* The destination itself keeps it, which a forwardOnly composite does not. */
    Strings header_changes; /* clauses, such as "populateJMSXUserID sets JMSXUserID ..." */
    const char *unknown;    /* a clause on why the other members may be incomplete, or NULL */
} SendEffects;

SendEffects broker_send_effects(Task *task, const JmxBroker *broker, DestinationName destination);

/* The test behind the guard "copies" of each action that sends. Returns false and sets the task's
 * error if the broker would copy the message or not keep it, or if that is unknown. */
bool broker_check_send(Task *task, const JmxBroker *broker, DestinationName destination);

/* Returns NULL if a message that is sent to its own queue again comes back unchanged. Otherwise
 * returns a clause on why messages that the operator did not select must not be re-enqueued: they
 * would be copied, changed or pulled over a network bridge, or that is unknown. */
const char *broker_resend_obstacle(Task *task, const JmxBroker *broker, const char *queue);

/* Call once from `plan`. Notes which headers of a sent message the broker will change, if any. */
void broker_plan_header_changes(Task *task, const JmxBroker *broker);

/* Consuming */

/* A consumer pulls another broker's messages over a network bridge, whatever its selector. A
 * browser does not. Returns a clause that names the bridge, or NULL if there is none. Each call
 * asks the broker, and a broker that does not answer counts as bridged. */
const char *broker_bridge(Task *task, const JmxBroker *broker);

/* Stopping and starting */

/* "unknown-setting", overridable: amqtop knows every store setting and plugin of each broker. */
extern const Guard GUARD_KNOWN_SETTINGS;
/* "prepared-xa", overridable: the next start ends no prepared XA transaction. */
extern const Guard GUARD_PREPARED_XA;
/* "scheduled-jobs", overridable: a failover leaves no scheduled job behind on the active host. */
extern const Guard GUARD_SCHEDULED_JOBS;
/* "sessions": each host's sshd allows as many sessions as a procedure has open at once. */
extern const Guard GUARD_SESSIONS;

/* Every procedure that stops and starts brokers lists these. */
#define RESTART_GUARDS &GUARD_SESSIONS, &GUARD_KNOWN_SETTINGS, &GUARD_PREPARED_XA

/* For the plans of `stop` and `start`, which only warn where a procedure would refuse. */
void broker_warn_of_takeover(Task *task);
void broker_warn_of_start(Task *task, size_t broker);

#endif

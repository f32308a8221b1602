/* What the broker's configuration means for an action. Every action asks here, and none reads
 * activemq.xml for itself. The answers come from the latest look, with that file's imports, and
 * from the MBeans. Texts and lists last as long as the task. */
#ifndef AMQTOP_ACTIONS_BROKER_CONFIG_H
#define AMQTOP_ACTIONS_BROKER_CONFIG_H

#include "actions/common/mbeans.h"

/* Sending */

/* What the broker does with a message that a client sends to one destination. */
typedef struct {
    Strings copies; /* who else may get it: queue://NAME, topic://NAME, or a topic's bridges */
    bool kept;      /* the destination itself keeps it; a forwardOnly composite one does not */
    Strings header_changes; /* clauses, such as "populateJMSXUserID sets JMSXUserID ..." */
    const char *unknown;    /* why the three above may be incomplete, as a clause; or NULL */
} SendEffects;

SendEffects broker_send_effects(Task *task, const JmxBroker *broker, DestinationName destination);

/* The test behind each sending action's guard "copies", which is overridable and of the kind
 * GUARD_PLAN. It is false, and sets the task's error, if the message would be copied, would not be
 * kept, or if that cannot be told. The error offers `--to QUEUE`, so the action must have that. */
bool broker_check_send(Task *task, const JmxBroker *broker, DestinationName destination);

/* Why messages that the operator did not select must not be sent to their own queue again, as a
 * clause: they would be copied, changed or drawn over a bridge, or that cannot be told. NULL if
 * they would come back as they were. */
const char *broker_resend_obstacle(Task *task, const JmxBroker *broker, const char *queue);

/* From `plan`, once: says which headers of a sent message the broker will change, if any. */
void broker_plan_header_changes(Task *task, const JmxBroker *broker);

/* Consuming */

/* Why a consumer here may draw another broker's messages over a network bridge, whatever its
 * selector, as a clause; or NULL if it cannot. A browser never does. It asks the broker each time,
 * and a broker that does not answer counts as bridged. */
const char *broker_bridge(Task *task, const JmxBroker *broker);

/* Stopping and starting. The first three guards are overridable. */

/* "unknown-setting": amqtop knows every store setting and plugin of each broker that it sees. */
extern const Guard GUARD_KNOWN_SETTINGS;
/* "prepared-xa": the next start ends no prepared XA transaction. */
extern const Guard GUARD_PREPARED_XA;
/* "scheduled-jobs": no job would stay behind on the active host if the other broker took over. */
extern const Guard GUARD_SCHEDULED_JOBS;
/* "sessions": each host's sshd allows as many sessions as a procedure has open at once. */
extern const Guard GUARD_SESSIONS;

/* What every procedure that stops and starts brokers lists. */
#define RESTART_GUARDS &GUARD_SESSIONS, &GUARD_KNOWN_SETTINGS, &GUARD_PREPARED_XA

/* For the plans of `stop` and `start`, which warn where a procedure would refuse. */
void broker_warn_of_takeover(Task *task);
void broker_warn_of_start(Task *task, size_t broker);

#endif

/* Guards on the state of the pair, which several actions list. */
#ifndef AMQTOP_ACTIONS_GUARDS_H
#define AMQTOP_ACTIONS_GUARDS_H

#include "actions/engine/task.h"

/* "jolokia": the active broker's Jolokia answers. */
extern const Guard GUARD_JOLOKIA;
/* "unknown", overridable: enough is known of both brokers to rule out a split-brain. */
extern const Guard GUARD_ROLES_KNOWN;
/* "split-brain", overridable. */
extern const Guard GUARD_NO_SPLIT_BRAIN;
/* "verdict": one broker is active, and the other does not have the store open. */
extern const Guard GUARD_ONE_ACTIVE;
/* "contested", overridable: the store has no marker that two brokers have written to it. */
extern const Guard GUARD_UNCONTESTED;
/* "same-broker": there has been no failover or restart since the plan was made. */
extern const Guard GUARD_SAME_BROKER;

/* Every action on messages lists these first. */
#define MESSAGE_GUARDS \
    &GUARD_ROLES_KNOWN, &GUARD_ONE_ACTIVE, &GUARD_UNCONTESTED, &GUARD_JOLOKIA, &GUARD_SAME_BROKER

#endif

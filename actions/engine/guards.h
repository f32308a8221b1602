/* The guards that several actions list. */
#ifndef AMQTOP_ACTIONS_GUARDS_H
#define AMQTOP_ACTIONS_GUARDS_H

#include "actions/engine/task.h"

extern const Guard GUARD_JOLOKIA;        /* the active broker's Jolokia answers */
extern const Guard GUARD_ROLES_KNOWN;    /* "unknown": both roles are known; overridable */
extern const Guard GUARD_NO_SPLIT_BRAIN; /* "split-brain"; overridable */
extern const Guard GUARD_ONE_ACTIVE;     /* one broker serves, and no other holds the store */
extern const Guard GUARD_UNCONTESTED;    /* "contested"; overridable */
extern const Guard GUARD_SAME_BROKER;    /* no failover or restart since the plan */

/* What every message action lists first. */
#define MESSAGE_GUARDS \
    &GUARD_ROLES_KNOWN, &GUARD_ONE_ACTIVE, &GUARD_UNCONTESTED, &GUARD_JOLOKIA, &GUARD_SAME_BROKER

#endif

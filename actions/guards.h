/* The guards that several actions list. */
#ifndef AMQTOP_ACTIONS_GUARDS_H
#define AMQTOP_ACTIONS_GUARDS_H

#include "actions/task.h"

extern const Guard GUARD_JOLOKIA;     /* the active broker's Jolokia answers */
extern const Guard GUARD_SEEN;        /* "unknown": both roles are known; overridable */
extern const Guard GUARD_ONE_ACTIVE;  /* one broker serves, and no other holds the store */
extern const Guard GUARD_UNCONTESTED; /* "contested"; overridable */
extern const Guard GUARD_SAME_BROKER; /* the same start of the same broker serves as in the plan */

/* What every message action lists first. */
#define MESSAGE_GUARDS \
    &GUARD_SEEN, &GUARD_ONE_ACTIVE, &GUARD_UNCONTESTED, &GUARD_JOLOKIA, &GUARD_SAME_BROKER

enum { NO_BROKER = PAIR_SIZE };

/* Indexes into the pair, or NO_BROKER. */
size_t sight_active(const Sight *sight);                /* if exactly one is active */
size_t task_broker_named(Task *task, const char *name); /* sets the error if there is none */

#endif

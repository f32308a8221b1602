/* The steps that hold a broker and release it again.
 *
 * A hold keeps a stopped broker from being restarted. It has two parts: a command that disables the
 * automatic restart, if there is such a command, and the marker file `.amqtop/hold.NAME`, which
 * shows the hold to other operators. The functions follow the rules in control.h. */
#ifndef AMQTOP_ACTIONS_BROKERS_STEP_HOLD_H
#define AMQTOP_ACTIONS_BROKERS_STEP_HOLD_H

#include "actions/brokers/control.h"

bool plan_broker_hold(Task *task, size_t broker);    /* step "hold:NAME" */
bool plan_broker_release(Task *task, size_t broker); /* step "release:NAME" */

/* Returns the release step instead of adding it, for an action that also runs it unplanned. */
bool make_release_step(Task *task, size_t broker, Step *step);

#endif

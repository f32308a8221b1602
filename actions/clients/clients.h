/* The actions on what a broker's clients get, and on what they leave behind: `pause`, `resume`,
 * `disconnect` and `resolve`. Each makes one call to the broker. The rest of its code finds out
 * what that call would do, and afterwards what it did.
 *
 * A function in this directory that returns false or NULL has set the task's error. */
#ifndef AMQTOP_ACTIONS_CLIENTS_CLIENTS_H
#define AMQTOP_ACTIONS_CLIENTS_CLIENTS_H

#include "actions/engine/action.h"

extern const Action ACTION_PAUSE, ACTION_RESUME, ACTION_DISCONNECT, ACTION_RESOLVE;

#endif

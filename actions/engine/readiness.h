/* Finds out which actions this user could run on a pair, for `doctor`. It changes nothing. */
#ifndef AMQTOP_ACTIONS_READINESS_H
#define AMQTOP_ACTIONS_READINESS_H

#include "actions/engine/action.h"
#include "probes/watch/watch.h"

typedef struct {
    const Action *action;
    const char *forbidden; /* why the `allow` setting forbids the action, or NULL */
    const char *unable;    /* the missing connection or permission, with the fix; or NULL */
} ActionReadiness;

typedef ARRAY(ActionReadiness) ActionReadinessList;

/* Blocks on the network. The result belongs to the arena. */
ActionReadinessList readiness_of_actions(Arena *arena, const PairConfig *pair, Watch *watch);

#endif

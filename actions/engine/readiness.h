/* Which actions this user could run on a pair, for `doctor`. It changes nothing. */
#ifndef AMQTOP_ACTIONS_READINESS_H
#define AMQTOP_ACTIONS_READINESS_H

#include "actions/engine/action.h"
#include "probes/watch/watch.h"

typedef struct {
    const Action *action;
    const char *forbidden; /* why `allow` stands in the way, or NULL */
    const char *unable;    /* the link or permission that is missing, and the mend; or NULL */
} ActionReadiness;

typedef ARRAY(ActionReadiness) ActionReadinessList;

/* Waits for the network. The result belongs to the arena. */
ActionReadinessList readiness_of_actions(Arena *arena, const PairConfig *pair, Watch *watch);

#endif

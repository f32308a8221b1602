/* What procedure.c and procedure_rivals.c share. */
#ifndef AMQTOP_ACTIONS_PROCEDURE_INSIDE_H
#define AMQTOP_ACTIONS_PROCEDURE_INSIDE_H

#include "actions/common/procedure.h"

/* The mark that this task carries on, as of the latest look; or NULL. */
const ProcedureMarker *procedure_own_marker(Task *task);

/* False, with the task's error set, if somebody is running a procedure that stands in the way. */
bool procedure_rivals_are_idle(Task *task);

bool procedure_excludes_rivals(const Task *task); /* the action lists GUARD_NO_PROCEDURE */

/* Adds NAME=RUN for each mark that is to be discarded as this procedure begins. */
void procedure_add_stale(Task *task, Strings *arguments);

const char *procedure_target(Task *task);

#endif

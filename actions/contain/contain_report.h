/* What `contain` reports about the split-brain, and about the state in which it leaves the pair. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_REPORT_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_REPORT_H

#include "actions/contain/contain_state.h"

/* Adds the likely cause of the split-brain to the plan. */
void contain_plan_cause(Task *task);

void contain_report(Task *task);

#endif

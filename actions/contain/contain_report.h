/* What `contain` tells of the split-brain, and of the state that it leaves. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_REPORT_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_REPORT_H

#include "actions/contain/contain_state.h"

void contain_plan_cause(Task *task);
void contain_report(Task *task);

#endif

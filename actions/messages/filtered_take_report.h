/* What came of sifting. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_REPORT_H
#define AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_REPORT_H

#include "actions/messages/filtered_take.h"

void filtered_takes_plan_check(Task *task, FilteredTakes *takes);
void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb);

#endif

/* The last step and the report of `purge` and `retry`. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_REPORT_H
#define AMQTOP_ACTIONS_MESSAGES_FILTERED_TAKE_REPORT_H

#include "actions/messages/filtered_take.h"

/* Adds the last step, which fails if any match is or may be left. */
void filtered_takes_plan_check(Task *task, FilteredTakes *takes);

/* Reports each queue before and after. `verb`, such as "removed", is also the JSON key of the
 * count. */
void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb);

#endif

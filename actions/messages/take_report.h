/* What comes after a take (filtered_take.h): the steps that check it, and the report. */
#ifndef AMQTOP_ACTIONS_MESSAGES_TAKE_REPORT_H
#define AMQTOP_ACTIONS_MESSAGES_TAKE_REPORT_H

#include "actions/messages/filtered_take.h"

/* Adds the last steps, which fail if any match is or may be left, or if an id was not found.
 * `why_missing` is as for selection_check_ids(), or NULL if the action has no condition. */
void filtered_takes_plan_check(Task *task, FilteredTakes *takes, const char *why_missing);

/* Reports the result, and each queue before and after. `verb`, such as "removed", is the count's
 * JSON key too. `where` is as in the plan. */
void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb,
                           const char *where);

#endif

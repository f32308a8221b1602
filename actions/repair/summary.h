/* Adds a repair's figures to its plan and result, as lines and as JSON, and saves the report. */
#ifndef AMQTOP_ACTIONS_REPAIR_SUMMARY_H
#define AMQTOP_ACTIONS_REPAIR_SUMMARY_H

#include "actions/repair/state.h"

void repair_summarize_plan(Task *task);
void repair_summarize_result(Task *task);

/* Writes the report as Markdown and as JSON to the pair's state directory. */
bool repair_save_report(Task *task);

#endif

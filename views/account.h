/* The parts of an action's account, as the console and the command line both show them. */
#ifndef AMQTOP_VIEWS_ACCOUNT_H
#define AMQTOP_VIEWS_ACCOUNT_H

#include "actions/engine/action_status.h"
#include "views/panel.h"

/* "purge orders on prod". */
const char *account_title(Arena *arena, const ActionStatus *status);

/* Those from `first` on. */
void account_add_remarks(Panel *panel, ReportLines notes, size_t first);

/* Why it is done, its commands and its check. */
void account_add_step_details(Panel *panel, const Step *step);

/* What the task is busy with, with a gauge if it counts; empty if it says nothing. */
Line account_progress(Arena *arena, const StepProgress *progress);

/* What a prompt asks for: "Type orders to go ahead". */
Line account_demand(Arena *arena, const Prompt *prompt);

/* What `typed` answers to the prompt. A word may be typed as it is shown, escapes and all. */
const char *account_answer(Arena *arena, const Prompt *prompt, const char *typed);

Line account_stage(Arena *arena, const ActionStatus *status); /* "running", or its result */

/* All of it, with what matters most just now at the top. `live_end` gets the number of lines up to
 * the end of the last step that has begun. */
Lines account_lines(Arena *arena, const ActionStatus *status, int width, size_t *live_end);

/* How it ended, in one sentence. */
Line account_ending(Arena *arena, const ActionStatus *status);

#endif

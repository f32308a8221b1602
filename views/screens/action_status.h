/* The parts of an action's account, as the console and the command line both show them. */
#ifndef AMQTOP_VIEWS_SCREENS_ACTION_STATUS_H
#define AMQTOP_VIEWS_SCREENS_ACTION_STATUS_H

#include "actions/engine/action_status.h"
#include "views/widgets/panel.h"

/* "purge orders on prod". */
const char *action_status_title(Arena *arena, const ActionStatus *status);

/* Those from `first` on. */
void action_status_add_notes(Panel *panel, ReportLines notes, size_t first);

/* Why it is done, its commands and its check. */
void action_status_add_step_details(Panel *panel, const Step *step);

/* What the task is busy with, with a gauge if it counts; empty if it says nothing. */
Line action_status_progress_line(Arena *arena, const StepProgress *progress);

/* What a prompt asks for: "Type orders to go ahead". */
Line prompt_instruction(Arena *arena, const Prompt *prompt);

/* What `typed` answers to the prompt. A word may be typed as it is shown, escapes and all. */
const char *prompt_normalize_answer(Arena *arena, const Prompt *prompt, const char *typed);

Line action_status_stage_line(Arena *arena,
                              const ActionStatus *status); /* "running", or its result */

/* All of it, with what matters most just now at the top. `live_end` gets the number of lines up to
 * the end of the last step that has begun. */
Lines action_status_lines(Arena *arena, const ActionStatus *status, int width, size_t *live_end);

/* How it ended, in one sentence. */
Line action_status_result_line(Arena *arena, const ActionStatus *status);

#endif

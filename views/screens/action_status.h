/* Formats the parts of an ActionStatus, for both the console and the command line. */
#ifndef AMQTOP_VIEWS_SCREENS_ACTION_STATUS_H
#define AMQTOP_VIEWS_SCREENS_ACTION_STATUS_H

#include "actions/engine/action_status.h"
#include "views/widgets/panel.h"

/* Return titles such as "purge orders", and "purge orders on prod". */
const char *request_title(Arena *arena, const Request *request);
const char *action_status_title(Arena *arena, const ActionStatus *status);

/* Both add lines of a plan or a report, from index `first` on. A plan's summary is its effect, its
 * outage and its risks, the worst first. A report's is its result and the next step. */
void action_status_add_summary(Panel *panel, ReportLines notes, size_t first);
void action_status_add_details(Panel *panel, ReportLines notes, size_t first);

/* Adds the step's reason, its commands and its check. */
void action_status_add_step_details(Panel *panel, const Step *step);

/* Returns the running step's progress, with a bar if the total is known. The line may be empty. */
Line action_status_progress_line(Arena *arena, const StepProgress *progress);

/* Returns what to type at a prompt, such as "Type mq-a to stop mq-a and keep mq-b". */
Line prompt_instruction(Arena *arena, const Prompt *prompt);

/* Returns the answer for the engine, without surrounding spaces. If the confirmation text contains
 * characters that are shown as escapes, typing the escapes counts as typing the text. */
const char *prompt_normalize_answer(Arena *arena, const Prompt *prompt, const char *typed);

/* Returns the stage, such as "running", or the result once the action has ended. */
Line action_status_stage_line(Arena *arena, const ActionStatus *status);

/* Lays out the whole status, with the part that matters most at this stage first, and within the
 * first `height` lines. `*live_end` receives the number of lines up to the end of the last step
 * that has started. */
Lines action_status_lines(Arena *arena, const ActionStatus *status, int width, int height,
                          size_t *live_end);

/* Returns the result in one sentence. */
Line action_status_result_line(Arena *arena, const ActionStatus *status);

#endif

/* The parts of an action's account, as the console and the command line both show them. */
#ifndef AMQTOP_VIEWS_ACCOUNT_H
#define AMQTOP_VIEWS_ACCOUNT_H

#include "actions/engine/account.h"
#include "views/panel.h"

/* "purge orders on prod". */
const char *account_title(Arena *arena, const Account *account);

/* Those from `first` on. */
void account_add_remarks(Panel *panel, Remarks remarks, size_t first);

/* Why it is done, its commands and its check. */
void account_add_step_details(Panel *panel, const Step *step);

/* What the task is busy with, with a gauge if it counts; empty if it says nothing. */
Line account_headway(Arena *arena, const Headway *headway);

/* What a prompt asks for: "Type orders to go ahead". */
Line account_demand(Arena *arena, const Prompt *prompt);

/* What `typed` answers to the prompt. A word may be typed as it is shown, escapes and all. */
const char *account_answer(Arena *arena, const Prompt *prompt, const char *typed);

Line account_stage(Arena *arena, const Account *account); /* "running", or its result */

/* All of it, with what matters most just now at the top. `live_end` gets the number of lines up to
 * the end of the last step that has begun. */
Lines account_lines(Arena *arena, const Account *account, int width, size_t *live_end);

/* How it ended, in one sentence. */
Line account_ending(Arena *arena, const Account *account);

#endif

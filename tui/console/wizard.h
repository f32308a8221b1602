/* Takes the operator through an action in the console:
 *
 *   menu --Enter--> plan --confirmation--> running --> result --n--> the plan of the next step
 *                   |  ^
 *               Tab v  | Enter
 *                  options
 *
 * WIZARD_TASK is the page for the plan, the run and the result. The engine runs on its own thread,
 * and the wizard shows its latest ActionStatus. Opening the options abandons the plan, and leaving
 * them starts a new engine. A confirmed action goes on running while the operator uses the
 * views. */
#ifndef AMQTOP_TUI_CONSOLE_WIZARD_H
#define AMQTOP_TUI_CONSOLE_WIZARD_H

#include "actions/engine/engine.h"
#include "tui/console/form.h"
#include "tui/console/menu.h"
#include "tui/console/view_state.h"

typedef enum { WIZARD_CLOSED, WIZARD_MENU, WIZARD_OPTIONS, WIZARD_TASK } WizardPage;

/* A zeroed wizard is closed. */
typedef struct {
    WizardPage page;
    Arena *arena; /* owns the menu and the form */
    Menu menu;
    Form form;
    const char *options_error; /* why the options were refused, or NULL */

    Engine *engine;             /* an abandoned engine stays here until its thread has ended */
    const ActionStatus *status; /* a shared value; NULL if there is no task, or it was abandoned */
    bool wants_task;
    Input answer;
    bool prompt_shown; /* keys typed before the prompt was drawn must not answer it */
    size_t scroll;
    int page_size;        /* the lines of the status that the last frame showed */
    bool follows_step;    /* scroll automatically to the running step */
    bool asked_to_cancel; /* the next key, if it is y, cancels the running action */
    bool changed_pair; /* an action has ended that may have changed it; the console clears this */
} Wizard;

/* Opens the menu for the view's selected rows, or returns to a task that was left running. */
void wizard_open(Wizard *wizard, const ViewState *state, const ViewContext *context);

/* Skips the menu, and plans an action that takes no operand. */
void wizard_begin(Wizard *wizard, const Action *action);

/* Returns false if the wizard does not use the key, which then goes to the views. */
bool wizard_press(Wizard *wizard, Key key);

/* Starts a task if one is wanted, and takes its latest status. Returns true if that changed. */
bool wizard_update(Wizard *wizard, const PairConfig *pair, Watch *watch);

bool wizard_is_running(const Wizard *wizard); /* a confirmed task has not ended yet */

/* Whether a procedure, such as `contain`, is being planned or run. */
bool wizard_acts_on_brokers(const Wizard *wizard);

/* Cancels the task and waits for it. If the task was running, returns its final status, which the
 * caller releases. Otherwise returns NULL. */
const ActionStatus *wizard_free(Wizard *wizard);

/* The page that replaces the view while the wizard is open, and its key bar. */
Lines wizard_lines(Wizard *wizard, Arena *arena, int width, int height);
Line wizard_keys(const Wizard *wizard, Arena *arena);

/* Returns a notice to show above the views while an action runs in the background, or NULL. */
const char *wizard_reminder(const Wizard *wizard, Arena *arena);

#endif

/* An action in the console: the menu, the options, and then the account of its task. */
#ifndef AMQTOP_TUI_CONSOLE_WIZARD_H
#define AMQTOP_TUI_CONSOLE_WIZARD_H

#include "actions/engine/engine.h"
#include "tui/console/form.h"
#include "tui/console/view_state.h"
#include "views/screens/action_menu.h"

typedef enum { WIZARD_CLOSED, WIZARD_MENU, WIZARD_OPTIONS, WIZARD_TASK } WizardPage;

/* Starts zeroed. */
typedef struct {
    WizardPage page;
    Arena *arena; /* holds the offers and the form */
    ActionMenu offers;
    size_t cursor;
    Form form;
    const char *complaint; /* about the options, or NULL */

    Engine *engine;             /* one that has been given up stays until it has ended */
    const ActionStatus *status; /* shared; NULL if there is no task, or it has been given up */
    bool wants_task;
    Input answer;
    bool prompt_shown; /* keys that came before the question do not answer it */
    size_t scroll;
    int page_size;        /* the lines of the status that the last frame showed */
    bool follows;         /* the scroll keeps up with the running step */
    bool asked_to_cancel; /* and a y would do it */
} Wizard;

/* Opens the menu for the place's rows; or comes back to a task that was left running. */
void wizard_open(Wizard *wizard, const ViewState *state, const ViewContext *context);

/* Straight to the plan of an action on the whole pair. */
void wizard_begin(Wizard *wizard, const Action *action);

/* False if the key is not the wizard's, and goes to the views. */
bool wizard_press(Wizard *wizard, Key key);

/* Starts a task that is wanted, and takes its latest account. True if that is news. */
bool wizard_update(Wizard *wizard, const PairConfig *pair, Watch *watch);

bool wizard_is_running(const Wizard *wizard); /* a confirmed task has yet to end */

/* Cancels a task and waits for it. Gives the last account of one that was running, for the caller
 * to release; else NULL. */
const ActionStatus *wizard_free(Wizard *wizard);

/* The page that replaces the view while the wizard is open, and its key bar. */
Lines wizard_lines(Wizard *wizard, Arena *arena, int width, int height);
Line wizard_keys(const Wizard *wizard, Arena *arena);

/* Returns a notice to show above the views while an action runs in the background, or NULL. */
const char *wizard_reminder(const Wizard *wizard, Arena *arena);

#endif

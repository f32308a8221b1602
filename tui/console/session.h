/* Everything that the console remembers between two frames. A session does no I/O. */
#ifndef AMQTOP_TUI_CONSOLE_SESSION_H
#define AMQTOP_TUI_CONSOLE_SESSION_H

#include "probes/history/replay_cursor.h"
#include "probes/model/fleet.h"
#include "tui/console/wizard.h"

enum { MAX_TABS = 9 };

typedef struct {
    ViewState *tabs[MAX_TABS]; /* for each tab, the innermost open view */
    size_t tab;

    const PairConfig *pair; /* NULL in a replay, and in the list of pairs */
    const Fleet *fleet;     /* borrowed; NULL unless the console watches several pairs */
    const Snapshot *live;   /* the session has a reference to this and to `paused` */
    const Snapshot *paused; /* the snapshot at which the lists are frozen, or NULL */

    /* In a replay, `live` is the snapshot of `frames.items[frame]`. Otherwise `frames` is empty. */
    ReplayFrames frames;
    size_t frame;

    const char *notice; /* a string constant that says why the last key did nothing, or NULL */

    const Wakeup *news; /* wakes the event loop; borrowed, and NULL unless a pair is watched */

    size_t span; /* see ViewContext.span */
    int width, height;
    int page_size; /* the rows or lines that the last frame showed */

    bool in_filter, in_help;
    size_t help_scroll;

    const Question *question; /* the login question on the screen, or NULL */
    Input answer;

    Wizard wizard; /* freed by the console, because a running action uses the watch */

    /* Requests from a key handler to the event loop. */
    bool wants_refresh, wants_repaint, wants_quit;
    bool wants_switch_list; /* open a pair from the list of pairs, or go back to the list */
} Session;

void session_init(Session *session);
void session_free(Session *session);

/* Takes over the caller's reference. */
void session_set_snapshot(Session *session, const Snapshot *snapshot);

bool session_lists_pairs(const Session *session);

/* For after an action: no view may go on showing, or keep selected, what was there before it. */
void session_forget_lists(Session *session);

ViewState *session_view_state(const Session *session);

/* Returns the context of the current view, and brings the view's rows up to date. */
ViewContext session_view_context(Session *session, Arena *arena);

/* Brings up to date the rows of every view that has been shown, since old rows would keep a whole
 * old snapshot in memory. Returns true if another thread has finished the current view's rows. */
bool session_update_listings(Session *session, Arena *arena);

#endif

/* All that the console remembers between two frames. It has no terminal and no network. */
#ifndef AMQTOP_TUI_CONSOLE_SESSION_H
#define AMQTOP_TUI_CONSOLE_SESSION_H

#include "probes/history/replay_cursor.h"
#include "probes/model/fleet.h"
#include "tui/console/wizard.h"

enum { MAX_TABS = 9 };

typedef struct {
    ViewState *tabs[MAX_TABS]; /* the innermost open place of each */
    size_t tab;

    const PairConfig *pair; /* NULL in a replay, and in the list of pairs */
    const Fleet *fleet;     /* borrowed; NULL unless the console watches several pairs */
    const Snapshot *live;
    const Snapshot *paused; /* what the lists stand still at, or NULL */

    /* In a replay `live` is the record of one of these frames. Otherwise there are none. */
    ReplayFrames frames;
    size_t frame;

    const char *notice; /* a constant: why the last key did nothing; or NULL */

    int width, height;
    int page_size; /* the rows or lines that the last frame showed */

    bool in_filter, in_help;
    size_t help_scroll;

    const Question *question; /* on the screen, or NULL */
    Input answer;

    Wizard wizard; /* the console ends it, since its task uses the watch */

    /* What a key asked of the event loop. */
    bool wants_refresh, wants_repaint, wants_quit;
    bool wants_other_level; /* from the list of pairs into one, or back */
} Session;

void session_init(Session *session);
void session_init_on(Session *session, const View *view); /* with that view alone, and no tabs */
void session_free(Session *session);

/* Takes over the caller's reference. */
void session_set_snapshot(Session *session, const Snapshot *snapshot);

bool session_lists_pairs(const Session *session);

/* Which figures of the destinations the screen shows. */
Detail session_detail(const Session *session);

ViewState *session_view_state(const Session *session);

/* The scene of the current place, whose rows it brings up to date. */
ViewContext session_view_context(Session *session, Arena *arena);

#endif

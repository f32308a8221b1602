/* A view that is open, and where the operator is in it. */
#ifndef AMQTOP_TUI_CONSOLE_VIEW_STATE_H
#define AMQTOP_TUI_CONSOLE_VIEW_STATE_H

#include "probes/watch/watch.h"
#include "tui/console/input.h"
#include "views/widgets/listing.h"

/* An identity that outlives the snapshot that it came from. */
typedef struct {
    RowId row_id;
    Arena *arena; /* holds its names; NULL if there is none */
} OwnedRowId;

typedef struct ViewState {
    const View *view;
    struct ViewState *parent; /* the place that Esc goes back to; NULL for a tab */
    OwnedRowId subject;       /* the parent's row that it was opened from */

    const Column *sort;
    bool reversed, toggled;
    Input filter;
    Listing listing;

    size_t cursor, top; /* the row of `cursor_row`, and the first on the screen */
    OwnedRowId cursor_row;
    bool cursor_row_gone; /* it is not listed now */
    bool in_detail;
    size_t scroll; /* the first line on the screen, of the details or of a page with no table */

    OwnedRowId *marks;
    size_t selected_count;

    Job *job;
    const void *job_value; /* shared */
    bool job_done;
} ViewState;

/* Copies `subject`. Closing gives the parent, which stays open. */
ViewState *view_state_open(const View *view, ViewState *parent, RowId subject);
ViewState *view_state_close(ViewState *state);

/* `context` with what this place adds to it. */
ViewContext view_state_context(const ViewState *state, ViewContext context);

/* Brings the rows up to date, and keeps the cursor on its object. */
void view_state_sync(ViewState *state, const ViewContext *context);

/* Starts the view's job if it is due, and takes its latest value. True if that is news. */
bool view_state_update_job(ViewState *state, ViewContext context, Watch *watch);
void view_state_restart_job(ViewState *state); /* so that it is started again */

const void *view_state_row(const ViewState *state); /* under the cursor; NULL if there is none */
void view_state_move(ViewState *state, long rows);

/* A cursor on the first row stays there; any other stays on its object. */
void view_state_sort(ViewState *state, const Column *column, bool reversed);

bool view_state_is_selected(const ViewState *state, const void *row);
void view_state_toggle_selection(ViewState *state);
void view_state_clear_selection(ViewState *state);

#endif

/* The state of one open view: its sort order, filter, cursor, selection and background job. The
 * cursor and the selection are stored as row ids, so they follow their objects when the rows are
 * sorted again. */
#ifndef AMQTOP_TUI_CONSOLE_VIEW_STATE_H
#define AMQTOP_TUI_CONSOLE_VIEW_STATE_H

#include "probes/watch/watch.h"
#include "tui/console/input.h"
#include "tui/console/listing_thread.h"

/* A RowId with its own copy of the strings, so that it outlives its snapshot. */
typedef struct {
    RowId row_id;
    Arena *arena; /* owns the strings; NULL if the id is not set */
} OwnedRowId;

typedef struct ViewState {
    const View *view;
    struct ViewState *parent; /* the view that Esc goes back to; NULL for a tab */
    OwnedRowId subject;       /* the parent's row that this view was opened from */

    /* A ring of the views that were opened together (View.children), in their order. A view that
     * was opened alone is its own sibling. */
    struct ViewState *sibling;
    bool first_sibling;

    const Column *sort;
    bool reversed, toggled;
    Input filter;
    char *search; /* the filter as it was last given to the job, on the heap; or NULL */
    Listing listing;
    ListingThread *next_listing; /* or NULL */

    RowWindow window; /* of `listing`; the total is UNKNOWN if the view has no window */
    Number sought;    /* the position that the job was last asked for */
    bool seeking;     /* the cursor goes to `sought` once that row is loaded */

    size_t cursor, top; /* the indexes of `cursor_row` and of the first visible row */
    OwnedRowId cursor_row;
    bool cursor_row_gone; /* `cursor_row` is not in the listing any more */
    bool in_detail;
    bool job_done;
    size_t scroll; /* the first visible line of the details, or of a page without a table */

    ARRAY(OwnedRowId) selected; /* on the heap */

    Job *job;
    const void *job_value; /* a shared value; the state has a reference */
} ViewState;

/* Opening copies `subject`. Closing frees the state and its siblings, and returns their parent,
 * which stays open. */
ViewState *view_state_open(const View *view, ViewState *parent, RowId subject);
ViewState *view_state_close(ViewState *state);

/* Whether one of `views`, which ends with NULL, applies to `subject`. Unless `live`, that excludes
 * the views that need a job or the broker's clients. */
bool view_state_can_open(const View *const *views, const Snapshot *snapshot, RowId subject,
                         bool live);

/* Opens those views as siblings, and returns the first; or NULL if there is none. */
ViewState *view_state_open_siblings(const View *const *views, ViewState *parent,
                                    const Snapshot *snapshot, RowId subject, bool live);

/* Leaves this view for its next (+1) or previous (-1) sibling, which it returns. */
ViewState *view_state_switch(ViewState *state, int step);

/* Returns `context` with this view, its subject and its job value filled in. */
ViewContext view_state_context(ViewState *state, ViewContext context);

/* Brings the rows up to date, and keeps the cursor on its object. Given `news`, a long table whose
 * source has changed is listed again on another thread, which signals `news` at its end. The old
 * rows stay until view_state_take_listing(). */
void view_state_sync(ViewState *state, const ViewContext *context, const Wakeup *news);

/* Returns true if the rows were replaced. Call it only before drawing, so that a key always acts on
 * the rows that are on the screen. */
bool view_state_take_listing(ViewState *state);

/* Starts the view's job if necessary, and takes its latest value. Returns true if that changed. */
bool view_state_update_job(ViewState *state, ViewContext context, Watch *watch);
void view_state_restart_job(ViewState *state); /* takes effect at the next update */

/* Drops the selection and the job's result, of this view and its siblings. The job starts again. */
void view_state_forget(ViewState *state);

/* Call this when the operator has finished changing the filter. */
void view_state_apply_filter(ViewState *state);

/* Whether the rows are a part of a longer list, in that list's order. */
bool view_state_follows_window(const ViewState *state);

const void *view_state_row(const ViewState *state); /* the row under the cursor, or NULL */
void view_state_move(ViewState *state, long rows);

/* A cursor on the first row stays there. Any other cursor follows its object. */
void view_state_sort(ViewState *state, const Column *column, bool reversed);

bool view_state_is_selected(const ViewState *state, const void *row);
void view_state_toggle_selection(ViewState *state);
void view_state_clear_selection(ViewState *state);

#endif

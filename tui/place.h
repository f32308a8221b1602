/* A view that is open, and where the operator is in it. */
#ifndef AMQTOP_TUI_PLACE_H
#define AMQTOP_TUI_PLACE_H

#include "tui/input.h"
#include "views/widgets/listing.h"

/* An identity that outlives the snapshot that it came from. */
typedef struct {
    RowId row_id;
    Arena *arena; /* holds its names; NULL if there is none */
} Kept;

typedef struct Place {
    const View *view;
    struct Place *parent; /* the place that Esc goes back to; NULL for a tab */
    Kept subject;         /* the parent's row that it was opened from */

    const Column *sort;
    bool reversed, toggled;
    Input filter;
    Listing listing;

    size_t cursor, top; /* the row of `selected`, and the first on the screen */
    Kept selected;
    bool selected_gone; /* it is not listed now */
    bool in_detail;
    size_t scroll; /* the first line on the screen, of the details or of a page with no table */

    Kept *marks;
    size_t mark_count;

    Job *job;
    const void *job_value; /* shared */
    bool job_done;
} Place;

/* Copies `subject`. Closing gives the parent, which stays open. */
Place *place_open(const View *view, Place *parent, RowId subject);
Place *place_close(Place *place);

/* `context` with what this place adds to it. */
ViewContext place_context(const Place *place, ViewContext context);

/* Brings the rows up to date, and keeps the cursor on its object. */
void place_sync(Place *place, const ViewContext *context);

/* Starts the view's job if it is due, and takes its latest value. True if that is news. */
bool place_tend_job(Place *place, ViewContext context, Watch *watch);
void place_forget_job(Place *place); /* so that it is started again */

const void *place_row(const Place *place); /* under the cursor; NULL if there is none */
void place_move(Place *place, long rows);

/* A cursor on the first row stays there; any other stays on its object. */
void place_sort(Place *place, const Column *column, bool reversed);

bool place_is_marked(const Place *place, const void *row);
void place_toggle_mark(Place *place);
void place_clear_marks(Place *place);

#endif

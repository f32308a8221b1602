/* A view's rows, filtered and sorted. The console keeps a listing between frames, and rebuilds it
 * only when the source of the rows, the sort order or the filter changes. */
#ifndef AMQTOP_VIEWS_WIDGETS_LISTING_H
#define AMQTOP_VIEWS_WIDGETS_LISTING_H

#include "views/widgets/sorting.h"

typedef struct {
    const Column *sort; /* NULL for the view's default */
    bool reversed;
    const char *filter; /* NULL or "" for none */
} ListingOrder;

typedef struct {
    const Column *column;
    int longest; /* the width of the column's longest text, in character cells */
} ListedColumn;

/* A zeroed listing is empty. A listing retains the shared values that its rows point into. */
typedef struct {
    TableRows rows;
    size_t unfiltered; /* the number of rows before filtering */
    ARRAY(ListedColumn) columns;
    ListingOrder order; /* `sort` and `filter` are never NULL here */

    Arena *arena;
    const void *source, *job_value;
    bool toggled, job_done;
    bool ascends; /* unless the order is reversed */
} Listing;

typedef enum {
    ROWS_CURRENT,
    ROWS_OUTDATED,  /* their source has changed */
    ROWS_REORDERED, /* there are none yet, or the operator asks for another order or filter */
} RowsState;

RowsState listing_state(const Listing *listing, const ViewContext *context, ListingOrder order);

/* Returns true if the listing was rebuilt. */
bool listing_update(Listing *listing, const ViewContext *context, ListingOrder order);
void listing_free(Listing *listing);

bool listing_is_descending(const Listing *listing);

/* Returns the next sortable column to the right (+1) or left (-1), wrapping around at the ends. */
const Column *listing_next_sort(const Listing *listing, int step);

/* Finds the row with the id `wanted`, or else the same object's row on the other broker. The
 * search goes outwards from `*index`. */
bool listing_find(const Listing *listing, const View *view, RowId wanted, size_t *index);

#endif

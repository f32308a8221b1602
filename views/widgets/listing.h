/* A view's rows, filtered and sorted. It is kept between frames, and made again only when the
 * rows' source or the operator's choices change. */
#ifndef AMQTOP_VIEWS_WIDGETS_LISTING_H
#define AMQTOP_VIEWS_WIDGETS_LISTING_H

#include "views/widgets/sorting.h"

typedef struct {
    const Column *sort; /* NULL for the view's own choice */
    bool reversed;
    const char *filter; /* NULL or "" for none */
} ListingOrder;

typedef struct {
    const Column *column;
    int longest; /* of its texts, in cells */
} ListedColumn;

/* Empty when zeroed. It keeps alive all that its rows point to. */
typedef struct {
    TableRows rows;
    size_t unfiltered;
    ARRAY(ListedColumn) columns;
    ListingOrder order; /* with `sort` and `filter` never NULL */

    Arena *arena;
    const void *source, *job_value;
    bool toggled, job_done;
} Listing;

/* True if it was made again. */
bool listing_update(Listing *listing, const ViewContext *context, ListingOrder order);
void listing_free(Listing *listing);

bool listing_is_descending(const Listing *listing);

/* The next column that can be sorted on, to the right (+1) or the left (-1), going round. */
const Column *listing_next_sort(const Listing *listing, int step);

/* Finds the row of `wanted`, or failing that the same object on the other broker. */
bool listing_find(const Listing *listing, const View *view, RowId wanted, size_t *index);

#endif

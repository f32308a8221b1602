/* Formats a listing as lines of text, and chooses the columns that fit. */
#ifndef AMQTOP_VIEWS_WIDGETS_TABLE_H
#define AMQTOP_VIEWS_WIDGETS_TABLE_H

#include "views/widgets/listing.h"

typedef struct {
    const ViewContext *context;
    const Listing *listing;
    int *widths;  /* one for each column of the listing; 0 if the column was dropped */
    int gap;      /* spaces between two columns */
    int width;    /* what the table was fitted to */
    bool overrun; /* a long text is not clipped, and pushes the rest of its row to the right */
} Table;

/* Drops columns until the rest fit in `width`. The sort column is never dropped. */
Table table_fit(const ViewContext *context, const Listing *listing, int width);

/* Keeps every column, and clips nothing. */
Table table_in_full(const ViewContext *context, const Listing *listing);

Line table_heading(const Table *table);
Line table_row(const Table *table, size_t index);

/* Returns a row of a fitted table, in one line unless its view wraps. */
Lines table_row_lines(const Table *table, size_t index, int max_lines);

#endif

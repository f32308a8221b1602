/* A listing as lines of text: which columns fit, and each row's cells. */
#ifndef AMQTOP_VIEWS_WIDGETS_TABLE_H
#define AMQTOP_VIEWS_WIDGETS_TABLE_H

#include "views/widgets/listing.h"

typedef struct {
    const ViewContext *context;
    const Listing *listing;
    int *widths;  /* for each of the listing's columns; 0 if it was dropped */
    int gap;      /* between two columns */
    bool overrun; /* a long text pushes its row out of line, rather than being clipped */
} Table;

/* Drops columns until the rest fit in `width`, but never the one that is sorted on. */
Table table_fit(const ViewContext *context, const Listing *listing, int width);

/* Every column, with nothing clipped. */
Table table_in_full(const ViewContext *context, const Listing *listing);

Line table_heading(const Table *table);
Line table_row(const Table *table, size_t index);

#endif

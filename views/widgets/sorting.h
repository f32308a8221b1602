/* The order of a table's rows. */
#ifndef AMQTOP_VIEWS_WIDGETS_SORTING_H
#define AMQTOP_VIEWS_WIDGETS_SORTING_H

#include "views/widgets/view.h"

int row_id_compare(RowId a, RowId b);
int row_id_compare_objects(RowId a, RowId b); /* whichever broker has them */

bool column_is_textual(const Column *column);

/* By `column`, with what is unknown last either way, and then by identity. With `paired`, both
 * brokers' rows of an object stay together. The scene's arena is scratch. */
void sort_rows(const ViewContext *context, TableRows rows, const Column *column, bool descending,
               bool paired);

#endif

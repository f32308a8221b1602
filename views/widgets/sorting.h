/* The order of a table's rows. */
#ifndef AMQTOP_VIEWS_WIDGETS_SORTING_H
#define AMQTOP_VIEWS_WIDGETS_SORTING_H

#include "views/widgets/view.h"

int row_id_compare(RowId a, RowId b);
int row_id_compare_objects(RowId a, RowId b); /* ignores the broker */

bool column_is_textual(const Column *column);

/* Sorts by `column`, and then by row id. Unknown values come last in both directions. If `paired`,
 * both brokers' rows of one object stay together. Allocates in the context's arena. */
void sort_rows(const ViewContext *context, TableRows rows, const Column *column, bool descending,
               bool paired);

#endif

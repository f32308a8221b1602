/* The order of a table's rows. */
#ifndef AMQTOP_VIEWS_SORTING_H
#define AMQTOP_VIEWS_SORTING_H

#include "views/view.h"

int identity_compare(Identity a, Identity b);
int identity_compare_objects(Identity a, Identity b); /* whichever broker has them */

bool column_is_textual(const Column *column);

/* By `column`, with what is unknown last either way, and then by identity. With `paired`, both
 * brokers' rows of an object stay together. The scene's arena is scratch. */
void sort_rows(const Scene *scene, Rows rows, const Column *column, bool descending, bool paired);

#endif

/* The Queues and DLQs views, and the parts of a DestinationRow that the Pair view shares. */
#ifndef AMQTOP_VIEWS_SCREENS_DESTINATION_H
#define AMQTOP_VIEWS_SCREENS_DESTINATION_H

#include "views/widgets/view.h"

RowId destination_row_id(const void *row);
void destination_detail(const ViewContext *context, const void *row, Panel *panel);

Cell destination_name(const ViewContext *context, const void *row);
Cell destination_kind(const ViewContext *context, const void *row);
Cell destination_store(const ViewContext *context, const void *row);

#endif

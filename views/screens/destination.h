/* The Queues and DLQs views, and the parts of a DestinationRow that the Pair view shares. */
#ifndef AMQTOP_VIEWS_SCREENS_DESTINATION_H
#define AMQTOP_VIEWS_SCREENS_DESTINATION_H

#include "views/widgets/view.h"

RowId destination_row_id(const void *row);
Target destination_target(const ViewContext *context, RowId row);
void destination_detail(ViewRow row, Panel *panel);

Cell destination_name(ViewRow row);
Cell destination_kind(ViewRow row);
Cell destination_store(ViewRow row);

#endif

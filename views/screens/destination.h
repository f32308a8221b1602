/* The cells and details of a DestinationRow, shared by the views that list destinations. */
#ifndef AMQTOP_VIEWS_SCREENS_DESTINATION_H
#define AMQTOP_VIEWS_SCREENS_DESTINATION_H

#include "views/widgets/view.h"

RowId destination_row_id(const void *row);
void destination_detail(const ViewContext *context, const void *row, Panel *panel);

Cell destination_name(const ViewContext *context, const void *row);
Cell destination_kind(const ViewContext *context, const void *row);
Cell destination_depth(const ViewContext *context, const void *row);
Cell destination_growth(const ViewContext *context, const void *row);
Cell destination_consumers(const ViewContext *context, const void *row);
Cell destination_store(const ViewContext *context, const void *row);

#endif

/* The cells and details of a DestinationRow, for each view that lists them. */
#ifndef AMQTOP_VIEWS_DESTINATION_H
#define AMQTOP_VIEWS_DESTINATION_H

#include "views/view.h"

Identity destination_identity(const void *row);
void destination_detail(const Scene *scene, const void *row, Panel *panel);

Value destination_name(const Scene *scene, const void *row);
Value destination_kind(const Scene *scene, const void *row);
Value destination_depth(const Scene *scene, const void *row);
Value destination_growth(const Scene *scene, const void *row);
Value destination_consumers(const Scene *scene, const void *row);
Value destination_store(const Scene *scene, const void *row);

#endif

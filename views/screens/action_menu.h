/* The menu of actions. Each item is a ready request for the rows that the operator has selected, or
 * says why the action is not available. */
#ifndef AMQTOP_VIEWS_SCREENS_ACTION_MENU_H
#define AMQTOP_VIEWS_SCREENS_ACTION_MENU_H

#include "actions/engine/request.h"
#include "views/widgets/view.h"

typedef struct {
    Request request;
    const char *title;   /* "purge orders" */
    const char *why_not; /* why the item is disabled and how to enable it, or NULL */
    bool on_rows;        /* the action targets the selected rows, not the pair */
} MenuItem;

typedef ARRAY(MenuItem) ActionMenu;

/* The selected rows, or the row under the cursor if none is selected. */
typedef struct {
    ARRAY(RowId) rows;
    const char *dlq; /* the DLQ whose messages the view lists, or NULL */
} MenuTargets;

/* Lists first the actions on the targets, then those that need no row, and last those that lack a
 * suitable row. The menu borrows only the context's arena. The context must have a pair. */
ActionMenu action_menu_build(const ViewContext *context, MenuTargets targets);

#endif

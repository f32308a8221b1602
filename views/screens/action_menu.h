/* The menu of actions: what each would be aimed at from where the operator is, or why it is off. */
#ifndef AMQTOP_VIEWS_SCREENS_ACTION_MENU_H
#define AMQTOP_VIEWS_SCREENS_ACTION_MENU_H

#include "actions/engine/request.h"
#include "views/widgets/view.h"

typedef struct {
    Request request;
    const char *title;   /* "purge orders" */
    const char *why_not; /* and how to enable it; NULL if it can be chosen */
    bool on_rows;        /* it is aimed at the chosen rows, not at the pair */
} MenuItem;

typedef ARRAY(MenuItem) ActionMenu;

/* The marked rows, or else the one under the cursor. */
typedef struct {
    ARRAY(RowId) rows;
    const char *dlq; /* whose messages the scene's view lists, or NULL */
} MenuTargets;

/* Those aimed at the rows first, and those that lack a row last. They borrow only the scene's
 * arena. The scene has a pair. */
ActionMenu action_menu_build(const ViewContext *context, MenuTargets chosen);

#endif

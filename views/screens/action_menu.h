/* The items of the menu of actions. Each is a ready request, or says why it is not available. The
 * view says what its rows are (View.target), and each action says what it takes. */
#ifndef AMQTOP_VIEWS_SCREENS_ACTION_MENU_H
#define AMQTOP_VIEWS_SCREENS_ACTION_MENU_H

#include "actions/engine/request.h"
#include "views/widgets/view.h"

typedef enum {
    MENU_ROWS,      /* acts on the selected rows */
    MENU_PAIR,      /* needs no row */
    MENU_ELSEWHERE, /* needs another kind of row, so it is listed only when its name is typed */
    MENU_SECTIONS,
} MenuSection;

typedef struct {
    MenuSection section;
    Request request;
    const char *title;   /* "purge orders" */
    const char *help;    /* what it does */
    const char *why_not; /* why the item is disabled and how to enable it, or NULL */
} MenuItem;

typedef struct {
    ARRAY(MenuItem) items; /* sorted by section */
    const char *headings[MENU_SECTIONS];
    size_t likely; /* the index of the item that the operator most probably wants */
} ActionMenu;

typedef struct {
    ARRAY(RowId) rows;
    bool marked; /* false: this is just the row under the cursor, if any */
} MenuRows;

/* The menu borrows only the context's arena. The context must have a pair. */
ActionMenu action_menu_build(const ViewContext *context, MenuRows rows);

#endif

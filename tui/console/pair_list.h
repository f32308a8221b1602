/* Owns the watches of all the console's pairs. If there are several pairs, it also has the session
 * that shows their list. */
#ifndef AMQTOP_TUI_CONSOLE_PAIR_LIST_H
#define AMQTOP_TUI_CONSOLE_PAIR_LIST_H

#include "probes/config/config.h"
#include "tui/console/session.h"

/* Milliseconds between updates of the list. Each watch signals about a dozen times a second, so the
 * list uses a timer instead. */
enum { PAIR_LIST_INTERVAL = 250 };

typedef struct {
    PairConfigs pairs;
    Watch **watches; /* one for each pair */
    Session session; /* shows the list */
    Millis polled_at;
} PairList;

/* Starts every watch, and asks for passphrases on the plain terminal. Borrows the pairs. */
void pair_list_open(PairList *pair_list, PairConfigs pairs);
void pair_list_close(PairList *pair_list);

/* Rebuilds the fleet if there are several pairs and an update is due. Returns true if it did. */
bool pair_list_update(PairList *pair_list);

void pair_list_refresh(PairList *pair_list); /* polls every pair now */

/* Returns the first watch that has a login question, or any watch if none has. */
Watch *pair_list_watch_with_question(const PairList *pair_list);

/* Returns the index in `pairs` of the pair under the cursor. The cursor must be on a row. */
size_t pair_list_cursor_index(const PairList *pair_list);

#endif

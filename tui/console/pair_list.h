/* The watches of all the console's pairs, and with several of them, their list. */
#ifndef AMQTOP_TUI_CONSOLE_PAIR_LIST_H
#define AMQTOP_TUI_CONSOLE_PAIR_LIST_H

#include "probes/config/config.h"
#include "tui/console/session.h"

/* Each pair would ring a dozen times a second, so the list goes by the clock instead. */
enum { PAIR_LIST_INTERVAL = 250 };

typedef struct {
    PairConfigs pairs;
    Watch **watches; /* one for each */
    Session session; /* of the list */
    Millis polled_at;
} PairList;

/* Starts every watch, and asks for passphrases on the plain terminal. Borrows the pairs. */
void pair_list_open(PairList *pair_list, PairConfigs pairs);
void pair_list_close(PairList *pair_list);

/* Renews the session's fleet, if there are several pairs and it is due. True if it did. */
bool pair_list_update(PairList *pair_list);

void pair_list_refresh(PairList *pair_list); /* polls every pair now */

/* The first watch that has a question, or else any. */
Watch *pair_list_watch_with_question(const PairList *pair_list);

/* The index of the pair under the list's cursor, of which there is one. */
size_t pair_list_cursor_index(const PairList *pair_list);

#endif

/* The watches of all the console's pairs, and with several of them, their list. */
#ifndef AMQTOP_TUI_LOBBY_H
#define AMQTOP_TUI_LOBBY_H

#include "probes/config/config.h"
#include "tui/session.h"

/* Each pair would ring a dozen times a second, so the list goes by the clock instead. */
enum { LOBBY_INTERVAL = 250 };

typedef struct {
    PairConfigs pairs;
    Watch **watches; /* one for each */
    Session session; /* of the list */
    Millis looked_at;
} Lobby;

/* Starts every watch, and asks for passphrases on the plain terminal. Borrows the pairs. */
void lobby_open(Lobby *lobby, PairConfigs pairs);
void lobby_close(Lobby *lobby);

/* Renews the session's fleet, if there are several pairs and it is due. True if it did. */
bool lobby_look(Lobby *lobby);

void lobby_refresh(Lobby *lobby); /* polls every pair now */

/* The first watch that has a question, or else any. */
Watch *lobby_asker(const Lobby *lobby);

/* The index of the pair under the list's cursor, of which there is one. */
size_t lobby_chosen(const Lobby *lobby);

#endif

/* The Clients view. With a subject, it shows the clients of that destination or subscription. */
#ifndef AMQTOP_VIEWS_SCREENS_CLIENTS_H
#define AMQTOP_VIEWS_SCREENS_CLIENTS_H

#include "probes/model/clients.h"
#include "views/widgets/view.h"

/* The full reading of that broker's clients, borrowed from the snapshot; or NULL. */
const Clients *clients_in_full(const Snapshot *snapshot, size_t broker);

/* Whether the clients are known, and if not, why. The note is in `arena`, or borrowed. */
ListState clients_state(Arena *arena, const Snapshot *snapshot);

#endif

/* Whether the transaction manager of a prepared transaction may still be running. */
#ifndef AMQTOP_ACTIONS_CLIENTS_TRANSACTION_MANAGER_H
#define AMQTOP_ACTIONS_CLIENTS_TRANSACTION_MANAGER_H

#include "actions/clients/connections.h"

/* `workers` are the ids of the connections that worked in the transaction; none if those are
 * unknown. Returns why the manager may be connected, as a clause; or NULL. */
const char *transaction_manager_sign(Arena *arena, const Connections *all, Strings workers);

#endif

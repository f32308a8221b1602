/* What the checks that name clients share. client_scope.h decides which clients have been read. */
#ifndef AMQTOP_CHECKS_FINDINGS_CLIENTS_H
#define AMQTOP_CHECKS_FINDINGS_CLIENTS_H

#include "probes/checks/clients.h"
#include "probes/checks/findings/check.h"

/* What has been read of that broker's clients, or NULL. It reports no gap. */
const Clients *clients_of(const CheckRun *run, size_t broker);

/* The same for the active broker, whose index it sets. NULL if no client had to be read; or if the
 * reading failed, and then it reports the gap. */
const Clients *require_clients(CheckRun *run, size_t *broker);

/* client_title(), for the start of a sentence. */
const char *client_sentence_title(CheckRun *run, const Client *client);

/* Like finding_advise(), with the client for NAME. */
void advise_on_client(CheckRun *run, const Client *client, const char *text);

/* Adds the evidence "LABEL: client a on HOST and ...", unless the list is empty. */
void cite_clients(CheckRun *run, const char *label, ClientList list);

/* The producers that wait now to send to the destination, or with NULL to any. */
ClientList blocked_producers(CheckRun *run, size_t broker, const Destination *destination);

#endif

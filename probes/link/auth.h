/* Logging in with libssh2: the agent, key files, then what the operator can type. */
#ifndef AMQTOP_LINK_AUTH_H
#define AMQTOP_LINK_AUTH_H

#include "probes/link/carrier.h"

bool authenticate(Carrier *carrier, Error *error);

#endif

/* A broker's role, and the reason for it. */
#ifndef AMQTOP_CHECKS_ROLE_H
#define AMQTOP_CHECKS_ROLE_H

#include "probes/checks/case.h"

/* Sets the last part of `c`. The peer is open, and may not have its role yet. */
void role_judge(Case *c, const Case *peer);

/* The request has gone unanswered for too long, while the host itself kept answering. */
bool store_is_silent(const Case *c);
bool jolokia_is_silent(const Case *c);

/* The log has yet to answer, and may still. There must be a table. */
bool log_is_awaited(const Case *c);

/* How long a pulse may take: ANSWER_LIMIT, or more where the host's own answers are slow. */
Millis pulse_patience(const Observations *seen);

#endif

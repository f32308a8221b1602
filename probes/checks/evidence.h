/* Puts the observations behind a role into words. */
#ifndef AMQTOP_CHECKS_EVIDENCE_H
#define AMQTOP_CHECKS_EVIDENCE_H

#include "probes/checks/case.h"

/* `snapshot` has its verdict. */
void evidence_describe(Evidence evidence[EVIDENCE_SOURCES], const Snapshot *snapshot, const Case *c,
                       const Case *peer);

#endif

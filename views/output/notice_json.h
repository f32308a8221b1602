/* Formats a notice of `amqtop watch`. Scripts rely on the keys, so a key may be added, but never
 * renamed or removed. docs/reference/notices.md describes them. */
#ifndef AMQTOP_VIEWS_OUTPUT_NOTICE_JSON_H
#define AMQTOP_VIEWS_OUTPUT_NOTICE_JSON_H

#include "probes/notify/notice.h"
#include "probes/notify/outbox.h"

/* The result belongs to the arena. `snapshot` is the one for which the notice was made. */
Outgoing notice_format(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                       const Notice *notice);

/* How urgent the notice is. The end of a problem is SEVERITY_INFO. */
Severity notice_severity(const Notice *notice);

#endif

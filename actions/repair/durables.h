/* Decides which durable subscriptions the new store gets, and where in the journal each one begins,
 * when their records may have been destroyed. */
#ifndef AMQTOP_ACTIONS_REPAIR_DURABLES_H
#define AMQTOP_ACTIONS_REPAIR_DURABLES_H

#include "actions/repair/record_index.h"

/* Call this before the messages are merged. */
void resolve_durables(RecordIndex *index);

#endif

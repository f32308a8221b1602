/* What the brokers' own counters say of each queue and subscription. Nothing here does I/O. */
#ifndef AMQTOP_ACTIONS_REPAIR_COUNTERS_H
#define AMQTOP_ACTIONS_REPAIR_COUNTERS_H

#include "actions/contain/contain_record.h"
#include "actions/repair/record_index.h"

/* `contained` is the one containment since the last repair, and `fresh` the survivor as this repair
 * browsed it; either may be NULL. Call it when all other sources are in the docket. */
void repair_apply_counters(RecordIndex *index, const ContainRecord *contained,
                           const ContainedProcess *fresh);

#endif

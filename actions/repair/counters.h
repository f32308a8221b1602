/* Turns the brokers' JMX counters into the BrokerCounts of each queue and subscription. The loss
 * bounds and the duplicate estimates rest on those counts. Nothing here does I/O. */
#ifndef AMQTOP_ACTIONS_REPAIR_COUNTERS_H
#define AMQTOP_ACTIONS_REPAIR_COUNTERS_H

#include "actions/contain/contain_record.h"
#include "actions/repair/record_index.h"

/* `contained` is the only containment since the last repair, and `fresh` is the survivor as this
 * repair browsed it. Either may be NULL. Call this when all other sources are in `index`. */
void repair_apply_counters(RecordIndex *index, const ContainRecord *contained,
                           const ContainedProcess *fresh);

#endif

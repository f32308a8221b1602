/* Bounds and estimates the losses. Call these in this order, after flag_duplicates(). */
#ifndef AMQTOP_ACTIONS_REPAIR_LOSSES_H
#define AMQTOP_ACTIONS_REPAIR_LOSSES_H

#include "actions/repair/merge_result.h"

/* Sets `merge->lost`, and the `bounds` of each destination. */
void bound_losses(RecordIndex *index, MergeResult *merge);

/* Lists the losses that have left a trace, and estimates their number within the bounds. */
void estimate_losses(RecordIndex *index, MergeResult *merge);

/* Removes the upper bounds if a split-brain may also have lost delayed messages. This comes last,
 * because the other steps are about the journals' messages, for which the bounds do hold. */
void allow_for_scheduled_messages(RecordIndex *index, MergeResult *merge);

#endif

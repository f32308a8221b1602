/* Finds the kept messages that a consumer may have received already. */
#ifndef AMQTOP_ACTIONS_REPAIR_DUPLICATES_H
#define AMQTOP_ACTIONS_REPAIR_DUPLICATES_H

#include "actions/repair/merge_result.h"

/* Sets `maybe_duplicate` and `consumers_unknown`, and counts both for each destination. The
 * messages must be in their new order. */
void flag_duplicates(const RecordIndex *index, MergeResult *merge);

#endif

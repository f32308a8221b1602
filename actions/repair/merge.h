/* Merges all the sources of a repair into one list of messages. merge.c explains the rules, with a
 * worked example. Nothing here does I/O. */
#ifndef AMQTOP_ACTIONS_REPAIR_MERGE_H
#define AMQTOP_ACTIONS_REPAIR_MERGE_H

#include "actions/repair/merge_result.h"

/* Sorts `index`, and fills in its members that are marked as results. It may be called again after
 * the index has changed. The result is in the index's arena, and points into `index->refs`. */
MergeResult merge_sources(RecordIndex *index);

#endif

/* Compares a ruling with what others than the ruling say of the same messages. Nothing here does
 * I/O. Each shortfall is a sentence that names the queue or subscription, in the arena. */
#ifndef AMQTOP_ACTIONS_REPAIR_CROSS_CHECK_H
#define AMQTOP_ACTIONS_REPAIR_CROSS_CHECK_H

#include "actions/repair/merge_result.h"
#include "probes/model/scan.h"

/* Adds those that the survivor's counts and its browse show, beyond what consumers, damage or the
 * other broker explain. */
void compare_with_survivor(Arena *arena, const RecordIndex *index, Strings *shortfalls);

/* Adds those that the scan of a sound store shows. With `exact`, the scan is of the new store, and
 * any other difference is added too. */
void compare_with_scan(Arena *arena, const RecordIndex *index, const RepairStore *store,
                       const StoreScan *scan, bool exact, Strings *shortfalls);

/* How many messages the ruling gives that queue or subscription from this store's journals, and
 * with `with_memory` also from a broker's memory; UNKNOWN if it does not have it. */
Number planned_pending(const RecordIndex *index, const RepairStore *store,
                       const ScannedDestination *in_store, bool with_memory);

#endif

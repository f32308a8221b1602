/* Compares a merge with independent evidence about the same messages. A shortfall is a message that
 * the evidence shows and the merge lacks. Each is reported as a sentence in the arena, which names
 * the queue or subscription. Nothing here does I/O. */
#ifndef AMQTOP_ACTIONS_REPAIR_CROSS_CHECK_H
#define AMQTOP_ACTIONS_REPAIR_CROSS_CHECK_H

#include "actions/repair/merge_result.h"
#include "probes/model/scan.h"

/* Adds the shortfalls that the survivor's counters and browse show, beyond what consumers, damage
 * or the other broker explain. */
void compare_with_survivor(Arena *arena, const RecordIndex *index, Strings *shortfalls);

/* Adds the shortfalls that the scan of an intact store shows. With `exact`, the scan is of the new
 * store, and any other difference is added too. */
void compare_with_scan(Arena *arena, const RecordIndex *index, const RepairStore *store,
                       const StoreScan *scan, bool exact, Strings *shortfalls);

/* How many messages the merge gives a queue or subscription from the journals of `store`, and with
 * `with_memory` also from a broker's memory. UNKNOWN if it is not kept in that store. */
Number planned_pending(const RecordIndex *index, const RepairStore *store,
                       const ScannedDestination *in_store, bool with_memory);

#endif

/* Builds a RecordIndex by hand, for the tests of repair's merge. */
#ifndef AMQTOP_TESTS_UNIT_MERGE_FIXTURE_H
#define AMQTOP_TESTS_UNIT_MERGE_FIXTURE_H

#include "actions/repair/merge.h"
#include "tests/unit/unit.h"

/* The time of the split-brain, and times of sending before and after it. */
enum { SPLIT = 10 * HOUR, BEFORE = HOUR, AFTER = SPLIT + SECOND };

/* One store, with one queue and one topic. The test frees `index`. */
typedef struct {
    RecordIndex *index;
    RepairStore *store;
    RepairDestination *queue, *topic;
    MergeResult merge;
} MergeFixture;

MergeFixture merge_fixture_new(bool contested);

/* By default a ref is an add to the queue, sent at BEFORE. add_stored() uses the store's file 1. */
void add_on_disk(MergeFixture *it, unsigned found_in, uint32_t file, const char *id,
                 MessageRef ref);
void add_stored(MergeFixture *it, const char *id, MessageRef ref);
void add_in_memory(MergeFixture *it, unsigned found_in, const char *id, WallTime sent_at);
void add_damage(MergeFixture *it, uint32_t file, uint32_t offset);

/* `offset` is that of the outcome, or of the subscription's record, in file 1; 0 for no record. */
RepairTransaction *add_transaction(MergeFixture *it, const char *name, TransactionOutcome outcome,
                                   uint32_t offset);
RepairDurable *add_durable(MergeFixture *it, const char *key, uint32_t offset);

/* Merges, and checks the ids in their new order. An id is followed by `?` if it may be a duplicate,
 * and by `>KEY` for each subscription that gets it. */
void assert_delivers(MergeFixture *it, const char *expected);

#endif

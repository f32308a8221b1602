/* How a repair decides transactions whose records may have been destroyed. */
#include "actions/repair/report.h"
#include "tests/unit/merge_fixture.h"

static void interleaved_transactions_end_each_in_its_own_way(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    RepairTransaction *late = add_transaction(&it, "late", TX_COMMITTED, 90),
                      *early = add_transaction(&it, "early", TX_COMMITTED, 80);
    RepairTransaction *undone = add_transaction(&it, "undone", TX_ROLLED_BACK, 85),
                      *open = add_transaction(&it, "open", TX_OUTCOME_UNKNOWN, 0);
    add_stored(&it, "x:1", (MessageRef){.offset = 1});
    add_stored(&it, "x:2", (MessageRef){.offset = 2});
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .tx = late});
    add_stored(&it, "b:1", (MessageRef){.offset = 20, .tx = early});
    add_stored(&it, "c:1", (MessageRef){.offset = 30, .tx = undone});
    add_stored(&it, "d:1", (MessageRef){.offset = 40, .tx = open});
    add_stored(&it, "a:2", (MessageRef){.offset = 50, .tx = late});
    add_stored(&it, "x:1", (MessageRef){.offset = 60, .tx = undone, .kind = REF_ACK});
    add_stored(&it, "x:2", (MessageRef){.offset = 70, .tx = early, .kind = REF_ACK});
    assert_delivers(&it, "x:1 b:1 a:1 a:2");
    assert_int_equal(it.queue->counts.uncommitted, 2);
    record_index_free(it.index);
}

static void one_message_in_memory_proves_a_lost_commit(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    RepairTransaction *proved = add_transaction(&it, "proved", TX_OUTCOME_UNKNOWN, 0);
    add_stored(&it, "x:1", (MessageRef){.offset = 1});
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .tx = proved});
    add_stored(&it, "a:2", (MessageRef){.offset = 20, .tx = proved});
    add_stored(&it, "x:1", (MessageRef){.offset = 30, .tx = proved, .kind = REF_ACK});
    add_in_memory(&it, IN_EXPORT, "a:2", BEFORE);
    assert_delivers(&it, "a:1? a:2?");
    assert_false(proved->may_have_committed);
    record_index_free(it.index);
}

static void a_transaction_with_no_end_is_delivered_only_if_damage_may_hide_its_commit(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    RepairTransaction *cleaned =
        add_transaction(&it, "its rollback was cleaned up", TX_OUTCOME_UNKNOWN, 0);
    RepairTransaction *damaged = add_transaction(&it, "damaged", TX_OUTCOME_UNKNOWN, 0),
                      *open = add_transaction(&it, "open", TX_OUTCOME_UNKNOWN, 0);
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .tx = cleaned});
    add_on_disk(&it, IN_STORE, 3, "b:1", (MessageRef){.offset = 10, .tx = damaged});
    add_damage(&it, 3, 20);
    add_on_disk(&it, IN_STORE, 3, "c:1", (MessageRef){.offset = 30, .tx = open});
    assert_delivers(&it, "b:1?");
    assert_string_equal(transaction_note(damaged)->key, "unconfirmed");
    record_index_free(it.index);
}

static void two_complete_exports_disprove_a_commit(void **state)
{
    (void)state;
    for (int complete = 0; complete <= 1; complete++) {
        MergeFixture it = merge_fixture_new(true);
        it.index->exported = true;
        it.queue->partial_in = complete ? 0 : IN_EXPORT;
        add_on_disk(
            &it, IN_FIRST_COPY, 1, "a:1",
            (MessageRef){.offset = 10, .tx = add_transaction(&it, "open", TX_OUTCOME_UNKNOWN, 0)});
        add_damage(&it, 1, 20);
        assert_delivers(&it, complete ? "" : "a:1?");
        record_index_free(it.index);
    }
}

static void an_uncommitted_ack_hides_a_message_from_the_browse_and_loses_nothing(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    it.index->browsed = true;
    add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:1", BEFORE);
    add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:2", BEFORE);
    add_stored(&it, "a:2",
               (MessageRef){.offset = 10,
                            .kind = REF_ACK,
                            .tx = add_transaction(&it, "undone", TX_ROLLED_BACK, 20)});
    assert_delivers(&it, "a:2?");
    record_index_free(it.index);
}

static void prepared_xa_stays_prepared(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    RepairTransaction *xa = add_transaction(&it, "xa", TX_PREPARED, 40),
                      *local = add_transaction(&it, "local", TX_PREPARED, 60);
    xa->prepare = (ByteSpan){(const unsigned char *)"record", 6};
    add_stored(&it, "x:1", (MessageRef){.offset = 1});
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .tx = xa});
    add_on_disk(&it, IN_LAST_COPY, 1, "a:1", (MessageRef){.offset = 10, .tx = xa});
    add_stored(&it, "x:1", (MessageRef){.offset = 20, .tx = xa, .kind = REF_ACK});
    add_stored(&it, "b:1", (MessageRef){.offset = 50, .tx = local});
    assert_delivers(&it, "x:1");
    assert_int_equal(it.merge.prepared.count, 2);
    record_index_free(it.index);
}

static void a_transaction_beside_a_gap_may_be_partial(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    RepairTransaction *transactions[4];
    for (uint32_t i = 0; i < 8; i++) {
        RepairTransaction *sent_in = transactions[i / 2] = add_transaction(
            &it, arena_printf(test_arena(), "TX:c:%u", i / 2), TX_COMMITTED, i * 10 + 15);
        MessageRef add = {
            .offset = i * 10 + 1, .tx = sent_in, .sent_in = sent_in, .sent_at = AFTER + i};
        if (i != 4)
            add_stored(&it, arena_printf(test_arena(), "c:1:1:%u", i + 1), add);
    }
    it.merge = merge_sources(it.index);
    assert_string_equal(transaction_note(transactions[2])->key, "maybe-partial");
    assert_null(transaction_note(transactions[0]));
    assert_null(transaction_note(transactions[3]));
    record_index_free(it.index);
}

/* The survivor has compacted file 1 since the containment. So the store, which is read first, has
 * only copies of the commit and the ack, and the containment's backup has the originals. */
static void commit_in_a_compacted_file(MergeFixture *it, const RepairSource *copies)
{
    RepairTransaction *tx = record_index_transaction(it->index, "sent");
    MessageRef copy = {.source = copies, .offset = 10, .copied = true};
    transaction_set_outcome(tx, TX_COMMITTED, it->store, ref_pos(&copy));
    transaction_set_outcome(tx, TX_COMMITTED, it->store, journal_pos(1, 30));
    add_on_disk(it, IN_FIRST_COPY, 1, "a:1", (MessageRef){.offset = 10, .tx = tx});
}

static void a_compactions_copy_of_a_commit_brings_back_no_consumed_message(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    RepairSource copies = {.file.id = 2, .store = it.store, .found_in = IN_STORE, .rewrites = 1};
    commit_in_a_compacted_file(&it, &copies);
    add_on_disk(&it, IN_FIRST_COPY, 1, "a:1", (MessageRef){.offset = 40, .kind = REF_ACK});
    record_index_add_ref(it.index, "a:1",
                         (MessageRef){.destination = it.queue,
                                      .source = &copies,
                                      .offset = 20,
                                      .kind = REF_ACK,
                                      .copied = true});
    assert_delivers(&it, "");
    record_index_free(it.index);
}

static void a_compactions_copy_of_a_commit_brings_back_no_deleted_queue(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    RepairSource copies = {.file.id = 2, .store = it.store, .found_in = IN_STORE, .rewrites = 1};
    commit_in_a_compacted_file(&it, &copies);
    it.queue->removed = journal_pos(1, 40);
    assert_delivers(&it, "");
    record_index_free(it.index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interleaved_transactions_end_each_in_its_own_way),
        cmocka_unit_test(one_message_in_memory_proves_a_lost_commit),
        cmocka_unit_test(a_transaction_with_no_end_is_delivered_only_if_damage_may_hide_its_commit),
        cmocka_unit_test(two_complete_exports_disprove_a_commit),
        cmocka_unit_test(an_uncommitted_ack_hides_a_message_from_the_browse_and_loses_nothing),
        cmocka_unit_test(prepared_xa_stays_prepared),
        cmocka_unit_test(a_transaction_beside_a_gap_may_be_partial),
        cmocka_unit_test(a_compactions_copy_of_a_commit_brings_back_no_consumed_message),
        cmocka_unit_test(a_compactions_copy_of_a_commit_brings_back_no_deleted_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

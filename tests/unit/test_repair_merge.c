/* Which of a queue's messages a repair keeps, and in what order. */
#include "tests/unit/merge_fixture.h"

enum { MESSAGES = 60, PRODUCERS = 3 };

/* Puts a message in some of the sources, and says whether the rule delivers it. */
static bool add_at_random(MergeFixture *it, Random *random, const char *id, uint32_t offset)
{
    static const unsigned DISKS[] = {IN_STORE, IN_FIRST_COPY, IN_LATER_COPY, IN_LAST_COPY};
    WallTime sent_at = AFTER + (WallTime)random_below(random, 1000);
    bool exists = false, acked = false;
    for (size_t i = 0; i < COUNT_OF(DISKS); i++) {
        bool has_add = !random_below(random, 3), has_ack = !random_below(random, 12);
        if (has_add)
            add_on_disk(it, DISKS[i], 1, id, (MessageRef){.offset = offset, .sent_at = sent_at});
        if (has_ack)
            add_on_disk(it, DISKS[i], 1, id,
                        (MessageRef){.kind = REF_ACK,
                                     .offset = offset + 1 + (uint32_t)random_below(random, 999)});
        exists |= has_add;
        acked |= has_ack;
    }
    bool survivor = !random_below(random, 3), loser = !random_below(random, 3),
         fresh = !random_below(random, 3);
    if (survivor)
        add_in_memory(it, IN_EXPORT | IN_SURVIVOR_EXPORT, id, sent_at);
    if (loser)
        add_in_memory(it, IN_EXPORT, id, sent_at);
    if (fresh)
        add_in_memory(it, IN_BROWSE, id, sent_at);
    bool complete = !it->queue->partial_in;
    return (exists || survivor || loser || fresh) && !acked && !(survivor && complete && !fresh);
}

static void check_order(KeptMessages messages)
{
    Number last[PRODUCERS] = {0};
    FOR_EACH (const KeptMessage, message, messages) {
        Number *before = &last[message->ref->producer[0] - 'a'];
        assert_true(message->ref->sequence > *before);
        *before = message->ref->sequence;
    }
}

static void delivers_what_the_rule_says_once_and_in_each_producers_order(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Random random = {seed};
        MergeFixture it = merge_fixture_new(true);
        it.index->browsed = true;
        it.queue->partial_in = seed % 2 ? IN_BROWSE : 0;
        bool expected[MESSAGES + 1];
        for (uint32_t number = 1; number <= MESSAGES; number++) {
            const char *id = arena_printf(it.index->arena, "%c:%u",
                                          (int)('a' + random_below(&random, PRODUCERS)), number);
            expected[number] = add_at_random(&it, &random, id, number * 10);
        }
        MergeResult merge = merge_sources(it.index);
        FOR_EACH (const KeptMessage, message, merge.messages) {
            assert_true(expected[message->ref->sequence]);
            expected[message->ref->sequence] = false;
        }
        for (size_t number = 1; number <= MESSAGES; number++)
            assert_false(expected[number]);
        assert_int_equal(messages_to_deliver(it.queue), merge.messages.count);
        check_order(merge.messages);
        record_index_free(it.index);
    }
}

static void a_resent_message_goes_in_by_its_time_and_the_rest_keep_their_order(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    add_stored(&it, "a:2", (MessageRef){.offset = 10, .sent_at = 500});
    add_stored(&it, "a:1", (MessageRef){.offset = 20, .sent_at = 100});
    add_stored(&it, "b:1", (MessageRef){.offset = 30, .sent_at = 900});
    add_in_memory(&it, IN_BROWSE, "c:1", 700);
    assert_delivers(&it, "a:2 a:1 c:1 b:1");
    record_index_free(it.index);
}

static void a_message_that_is_added_again_outlives_its_ack(void **state)
{
    (void)state;
    for (int contested = 0; contested <= 1; contested++) {
        MergeFixture it = merge_fixture_new(contested);
        for (int i = 1; i <= 3; i++) {
            const char *id = arena_printf(test_arena(), "a:%d", i);
            add_stored(&it, id, (MessageRef){.offset = 10, .broker_sequence = 1});
            add_stored(&it, id, (MessageRef){.offset = 20, .kind = REF_ACK, .broker_sequence = 1});
        }
        /* A broker numbers from 1 again when it starts. */
        add_stored(&it, "a:2",
                   (MessageRef){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 1});
        add_stored(&it, "a:3",
                   (MessageRef){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 2});
        add_stored(&it, "a:3", (MessageRef){.offset = 40, .kind = REF_ACK, .broker_sequence = 2});
        assert_delivers(&it, contested ? "a:2?" : "a:2");
        FOR_EACH (const KeptMessage, message, it.merge.messages)
            assert_int_equal(message->ref->offset, 30);
        record_index_free(it.index);
    }
}

static void one_brokers_ack_spares_what_the_other_added_again(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .broker_sequence = 1});
    add_stored(&it, "a:1", (MessageRef){.offset = 20, .sent_at = AFTER, .broker_sequence = 7});
    add_stored(&it, "a:1", (MessageRef){.offset = 30, .kind = REF_ACK, .broker_sequence = 1});
    assert_delivers(&it, "a:1?");
    FOR_EACH (const KeptMessage, message, it.merge.messages)
        assert_int_equal(message->ref->offset, 20);
    record_index_free(it.index);
}

static void a_compactions_copy_of_an_ack_spares_a_later_add(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    add_stored(&it, "a:1", (MessageRef){.offset = 10});
    add_stored(&it, "a:1", (MessageRef){.offset = 20, .kind = REF_ACK});
    add_stored(&it, "a:1", (MessageRef){.offset = 30, .sent_at = BEFORE + 1});
    RepairSource copies = {.file.id = 2, .store = it.store, .found_in = IN_STORE, .rewrites = 1};
    record_index_add_ref(it.index, "a:1",
                         (MessageRef){.destination = it.queue,
                                      .source = record_index_add_source(it.index, copies),
                                      .kind = REF_ACK,
                                      .copied = true});
    assert_delivers(&it, "a:1");
    record_index_free(it.index);
}

static void deleting_a_queue_spares_what_only_the_other_broker_had(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    add_stored(&it, "old:1", (MessageRef){.offset = 10});
    add_on_disk(&it, IN_FIRST_COPY, 1, "loser:1", (MessageRef){.offset = 20, .sent_at = AFTER});
    add_stored(&it, "survivor:1", (MessageRef){.offset = 30, .sent_at = AFTER});
    it.queue->removed = journal_pos(1, 40);
    assert_delivers(&it, "loser:1?");
    record_index_free(it.index);
}

static void an_exported_message_outlives_a_deletion_unless_a_whole_browse_lacks_it(void **state)
{
    (void)state;
    for (int partial = 0; partial <= 1; partial++) {
        MergeFixture it = merge_fixture_new(true);
        it.index->exported = it.index->browsed = true;
        it.queue->listed_in = IN_EXPORT | IN_BROWSE;
        it.queue->partial_in = partial ? IN_BROWSE : 0;
        add_stored(&it, "a:1", (MessageRef){.offset = 10});
        add_stored(&it, "a:2", (MessageRef){.offset = 20});
        add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:1", BEFORE);
        add_in_memory(&it, IN_EXPORT, "a:2", BEFORE);
        it.queue->removed = journal_pos(1, 40);
        assert_delivers(&it, partial ? "a:1? a:2?" : "");
        record_index_free(it.index);
    }
}

/* The worked example of merge.c. */
static void each_message_is_decided_by_all_its_sources(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    it.index->browsed = true;
    for (uint32_t i = 1; i <= 3; i++) {
        const char *id = arena_printf(test_arena(), "p:%u", i);
        add_on_disk(&it, IN_STORE | IN_FIRST_COPY, 1, id, (MessageRef){.offset = i * 10});
        add_in_memory(&it, IN_EXPORT | IN_LOSER_EXPORT, id, BEFORE);
        if (i > 1)
            add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, id, BEFORE);
    }
    add_stored(&it, "p:1", (MessageRef){.offset = 40, .kind = REF_ACK});
    add_in_memory(&it, IN_BROWSE, "p:3", BEFORE);
    add_on_disk(&it, IN_FIRST_COPY, 1, "q:1", (MessageRef){.offset = 40, .sent_at = AFTER});
    add_damage(&it, 1, 50);
    add_stored(&it, "q:2", (MessageRef){.offset = 50, .kind = REF_DAMAGED_ADD});
    add_in_memory(&it, IN_EXPORT | IN_LOSER_EXPORT, "q:3", AFTER + 2);
    assert_delivers(&it, "p:3? q:1? q:3?");
    const MergeCounts *counts = &it.queue->counts;
    assert_true(counts->intact == 1 && counts->from_copy == 1 && counts->from_memory == 1);
    assert_true(counts->acknowledged == 2 && counts->lost_known == 1);
    record_index_free(it.index);
}

static void an_earlier_repairs_copy_gives_only_what_no_clean_up_has_deleted(void **state)
{
    (void)state;
    for (int checked = 0; checked <= 1; checked++) {
        MergeFixture it = merge_fixture_new(false);
        it.store->deletions_are_clean_ups = checked;
        /* File 1 was cleaned up, file 2 is missing, and file 3 is still in the store. */
        for (uint32_t file = 1; file <= 3; file++) {
            const char *id = arena_printf(test_arena(), "a:%u", file);
            add_on_disk(&it, IN_LAST_COPY, file, id, (MessageRef){.offset = 10});
            add_in_memory(&it, IN_EXPORT, id, BEFORE);
        }
        add_damage(&it, 2, 0);
        add_on_disk(&it, IN_STORE, 3, "a:3", (MessageRef){.offset = 10});
        RepairTransaction *xa = add_transaction(&it, "xa", TX_PREPARED, 30);
        xa->prepare = (ByteSpan){(const unsigned char *)"record", 6};
        add_on_disk(&it, IN_LAST_COPY, 1, "b:1", (MessageRef){.offset = 20, .tx = xa});
        assert_delivers(&it, checked ? "b:1? a:2? a:3" : "a:1? a:2? a:3");
        assert_int_equal(it.merge.prepared.count, !checked);
        record_index_free(it.index);
    }
}

/* The store has only file 3. */
static MergeFixture cleaned_up_store(void)
{
    MergeFixture it = merge_fixture_new(false);
    it.store->deletions_are_clean_ups = true;
    add_on_disk(&it, IN_STORE, 3, "z:1", (MessageRef){.kind = REF_ACK, .offset = 10});
    return it;
}

static void a_clean_up_proves_nothing_if_damage_may_have_kept_a_message_out_of_db_data(void **state)
{
    (void)state;
    MergeFixture it = cleaned_up_store();
    add_on_disk(&it, IN_LAST_COPY, 2, "z:2", (MessageRef){.kind = REF_ACK, .offset = 10});
    add_damage(&it, 3, 5);
    RepairTransaction *lost = add_transaction(&it, "lost", TX_OUTCOME_UNKNOWN, 0),
                      *copied = record_index_transaction(it.index, "copied"),
                      *intact = add_transaction(&it, "intact", TX_COMMITTED, 40);
    transaction_set_outcome(copied, TX_COMMITTED, it.store, journal_pos(3, 6));
    add_on_disk(&it, IN_LAST_COPY, 1, "a:1", (MessageRef){.offset = 10, .tx = lost});
    add_on_disk(&it, IN_LAST_COPY, 1, "b:1", (MessageRef){.offset = 20, .tx = copied});
    add_on_disk(&it, IN_LAST_COPY, 1, "c:1", (MessageRef){.offset = 30, .tx = intact});
    assert_delivers(&it, "a:1? b:1?");
    record_index_free(it.index);

    for (int damaged = 0; damaged <= 1; damaged++) {
        it = cleaned_up_store();
        add_durable(&it, "all", 10);
        if (damaged)
            add_damage(&it, 1, 5);
        add_on_disk(&it, IN_LAST_COPY, 2, "a:1",
                    (MessageRef){.offset = 10, .destination = it.topic});
        assert_delivers(&it, damaged ? "a:1?>all" : "");
        record_index_free(it.index);
    }
}

static void a_browsed_message_whose_file_has_gone_since_may_be_a_duplicate(void **state)
{
    (void)state;
    MergeFixture it = cleaned_up_store();
    add_on_disk(&it, IN_LAST_COPY, 1, "a:1", (MessageRef){.offset = 10});
    add_in_memory(&it, IN_BROWSE, "a:1", BEFORE);
    assert_delivers(&it, "a:1?");
    record_index_free(it.index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delivers_what_the_rule_says_once_and_in_each_producers_order),
        cmocka_unit_test(a_resent_message_goes_in_by_its_time_and_the_rest_keep_their_order),
        cmocka_unit_test(a_message_that_is_added_again_outlives_its_ack),
        cmocka_unit_test(one_brokers_ack_spares_what_the_other_added_again),
        cmocka_unit_test(a_compactions_copy_of_an_ack_spares_a_later_add),
        cmocka_unit_test(deleting_a_queue_spares_what_only_the_other_broker_had),
        cmocka_unit_test(an_exported_message_outlives_a_deletion_unless_a_whole_browse_lacks_it),
        cmocka_unit_test(each_message_is_decided_by_all_its_sources),
        cmocka_unit_test(an_earlier_repairs_copy_gives_only_what_no_clean_up_has_deleted),
        cmocka_unit_test(
            a_clean_up_proves_nothing_if_damage_may_have_kept_a_message_out_of_db_data),
        cmocka_unit_test(a_browsed_message_whose_file_has_gone_since_may_be_a_duplicate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

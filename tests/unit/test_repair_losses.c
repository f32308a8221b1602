/* A repair's bounds and estimates of the losses, and its lists of possible duplicates. */
#include "actions/repair/counters.h"
#include "tests/unit/merge_fixture.h"

enum { MESSAGES = 60 };

static void a_queue_that_nobody_consumed_from_has_no_duplicates(void **state)
{
    (void)state;
    for (int consumed = 0; consumed <= 1; consumed++) {
        MergeFixture it = merge_fixture_new(true);
        it.index->exported = it.index->browsed = true;
        it.queue->listed_in = IN_EXPORT | IN_BROWSE;
        it.queue->counted[SIDE_SURVIVOR].consumed = NO;
        it.queue->counted[SIDE_LOSER].consumed = tristate(consumed);
        add_on_disk(&it, IN_STORE | IN_LATER_COPY, 1, "a:1", (MessageRef){.offset = 10});
        add_stored(&it, "a:2", (MessageRef){.offset = 20});
        add_in_memory(&it, IN_BROWSE, "a:1", BEFORE);
        add_in_memory(&it, IN_BROWSE, "a:2", BEFORE);
        assert_delivers(&it, consumed ? "a:1? a:2" : "a:1 a:2");
        record_index_free(it.index);
    }
}

static void gaps_count_as_losses_only_across_damage(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    add_stored(&it, "a:5", (MessageRef){.offset = 10});
    add_stored(&it, "a:7", (MessageRef){.offset = 20});
    add_damage(&it, 1, 30);
    add_stored(&it, "a:8", (MessageRef){.offset = 30, .kind = REF_DAMAGED_ADD});
    add_stored(&it, "a:12", (MessageRef){.offset = 40});
    add_on_disk(&it, IN_STORE, 5, "a:900", (MessageRef){.offset = 10});
    assert_delivers(&it, "a:5? a:7? a:12 a:900");
    assert_int_equal(it.queue->counts.lost_known, 1);
    assert_int_equal(it.queue->counts.lost_estimated, 3);
    record_index_free(it.index);
}

static void the_losers_depth_shows_losses_that_left_no_gap(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    it.queue->loser_depth = 10;
    add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, "both:1", BEFORE);
    add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, "survivor:1", AFTER);
    add_on_disk(&it, IN_FIRST_COPY, 1, "loser:1", (MessageRef){.offset = 10, .sent_at = AFTER + 1});
    assert_delivers(&it, "both:1? survivor:1? loser:1?");
    assert_int_equal(it.queue->counts.lost_estimated, 8);
    record_index_free(it.index);
}

static void a_gap_has_a_destination_only_if_its_producer_has_one(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    RepairDestination *other = record_index_destination(it.index, DESTINATION_QUEUE, "invoices");
    other->store = it.store;
    add_stored(&it, "a:1", (MessageRef){.offset = 10, .destination = other});
    add_damage(&it, 1, 20);
    add_stored(&it, "a:3", (MessageRef){.offset = 40});
    assert_delivers(&it, "a:1? a:3");
    assert_int_equal(it.merge.losses.count, 1);
    FOR_EACH (const Loss, loss, it.merge.losses)
        assert_null(loss->destination);
    assert_int_equal(it.merge.lost_unattributed, 1);
    assert_int_equal(it.queue->counts.lost_estimated + other->counts.lost_estimated, 0);
    record_index_free(it.index);
}

/* One broker of a split-brain that is simulated here, so that the true loss is known. */
typedef struct {
    Number queue[3 * MESSAGES], head, tail; /* the numbers of its messages */
    DestinationCounters counters;
    BrokerCounters reading;
    ContainedProcess process;
} TestBroker;

typedef struct {
    bool consumed, has_add, has_ack, in_memory;
    WallTime sent_at;
} TestMessage;

static const char *id_of(Number number)
{
    return arena_printf(test_arena(), "p%d:1", (int)number);
}

static void read_counters(TestBroker *broker, WallTime opened_at)
{
    broker->counters.name = "orders";
    broker->counters.depth = broker->tail - broker->head;
    broker->reading = (BrokerCounters){.read_at = AFTER + HOUR,
                                       .opened_at = opened_at,
                                       .connectors_stopped = true,
                                       .destinations = {&broker->counters, 1},
                                       .has_durables = true};
    broker->process =
        (ContainedProcess){.opened_at = opened_at,
                           .memory = {.began_at = UNKNOWN, .counters = broker->reading},
                           .counters = {&broker->reading, 1}};
}

/* Returns how many messages there were. */
static Number simulate_split_brain(Random *random, TestBroker brokers[SIDES], TestMessage *truth)
{
    Number count = (Number)random_below(random, MESSAGES);
    for (Number number = 0; number < count; number++) {
        truth[number] = (TestMessage){.has_add = true, .sent_at = BEFORE + number};
        for (SplitSide side = 0; side < SIDES; side++)
            brokers[side].queue[brokers[side].tail++] = number;
    }
    size_t consume_odds[SIDES] = {random_below(random, 3), random_below(random, 3)};
    for (int step = 0; step < 2 * MESSAGES; step++) {
        size_t side = random_below(random, SIDES);
        TestBroker *broker = &brokers[side];
        bool survives = random_below(random, 2);
        if (random_below(random, 4) >= consume_odds[side]) {
            truth[count] = (TestMessage){.has_add = survives, .sent_at = AFTER + step * SECOND};
            broker->queue[broker->tail++] = count++;
            broker->counters.enqueued++;
        } else if (broker->head < broker->tail) {
            TestMessage *taken = &truth[broker->queue[broker->head++]];
            taken->consumed = true;
            taken->has_ack |= survives;
            broker->counters.dequeued++;
        }
    }
    return count;
}

static void the_bounds_hold_and_each_duplicate_is_flagged(void **state)
{
    (void)state;
    Number exact = 0, cleared = 0;
    for (uint64_t seed = 1; seed <= 500; seed++) {
        Random random = {seed};
        MergeFixture it = merge_fixture_new(true);
        TestBroker brokers[SIDES] = {0};
        TestMessage truth[3 * MESSAGES];
        Number count = simulate_split_brain(&random, brokers, truth), lost = 0;
        for (SplitSide side = 0; side < SIDES; side++) {
            TestBroker *broker = &brokers[side];
            Number end = broker->head + (Number)random_below(&random, 2 * MESSAGES);
            for (Number at = broker->head; at < broker->tail && at < end; at++) {
                Number number = broker->queue[at];
                truth[number].in_memory = true;
                add_in_memory(
                    &it, IN_EXPORT | (side == SIDE_LOSER ? IN_LOSER_EXPORT : IN_SURVIVOR_EXPORT),
                    id_of(number), truth[number].sent_at);
            }
            read_counters(broker, (side == SIDE_LOSER) == seed % 2 ? SPLIT : BEFORE);
        }
        for (Number number = 0; number < count; number++) {
            const TestMessage *actual = &truth[number];
            MessageRef add = {.offset = (uint32_t)number + 1, .sent_at = actual->sent_at};
            if (actual->has_add)
                add_on_disk(&it, IN_STORE | IN_LATER_COPY, 1, id_of(number), add);
            if (actual->has_ack)
                add_on_disk(&it, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                            (MessageRef){.offset = 999, .kind = REF_ACK});
            lost += !actual->consumed && !actual->has_add && !actual->in_memory;
        }
        ContainRecord contained = {.survivor = brokers[SIDE_SURVIVOR].process,
                                   .loser = brokers[SIDE_LOSER].process};
        it.index->exported = true;
        repair_apply_counters(it.index, &contained, &contained.survivor);
        MergeResult merge = merge_sources(it.index);
        assert_true(known(merge.lost.at_most));
        assert_in_range(lost, merge.lost.at_least, merge.lost.at_most);
        exact += lost && merge.lost.at_least == merge.lost.at_most;
        FOR_EACH (const KeptMessage, message, merge.messages) {
            const TestMessage *actual = &truth[number_parse(message->ref->producer + 1, 10)];
            assert_true(message->maybe_duplicate || !actual->consumed);
            assert_false(message->consumers_unknown);
            cleared += !message->maybe_duplicate && it.queue->has_acks;
        }
        record_index_free(it.index);
    }
    assert_true(exact > 10 && cleared > 1000);
}

/* The loser died before its counters were read, and every ack that it wrote was overwritten. */
static void each_duplicate_of_a_dead_broker_is_listed(void **state)
{
    (void)state;
    Number without_evidence = 0, cleared = 0;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Random random = {seed};
        MergeFixture it = merge_fixture_new(true);
        TestBroker brokers[SIDES] = {0}, *survivor = &brokers[SIDE_SURVIVOR];
        TestMessage truth[3 * MESSAGES];
        Number count = simulate_split_brain(&random, brokers, truth);
        for (Number at = survivor->head; at < survivor->tail; at++)
            add_in_memory(&it, IN_EXPORT | IN_SURVIVOR_EXPORT, id_of(survivor->queue[at]),
                          truth[survivor->queue[at]].sent_at);
        for (Number number = 0; number < count; number++)
            if (truth[number].has_add)
                add_on_disk(
                    &it, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                    (MessageRef){.offset = (uint32_t)number + 1, .sent_at = truth[number].sent_at});
        read_counters(survivor, BEFORE);
        ContainRecord contained = {
            .survivor = survivor->process,
            .loser = {.opened_at = SPLIT, .memory.counters.read_at = UNKNOWN}};
        it.index->exported = true;
        repair_apply_counters(it.index, &contained, &contained.survivor);
        MergeResult merge = merge_sources(it.index);
        FOR_EACH (const KeptMessage, message, merge.messages) {
            bool consumed = truth[number_parse(message->ref->producer + 1, 10)].consumed;
            assert_true(message->maybe_duplicate || message->consumers_unknown || !consumed);
            without_evidence += consumed && !message->maybe_duplicate;
            cleared += !message->maybe_duplicate && !message->consumers_unknown;
        }
        record_index_free(it.index);
    }
    assert_true(without_evidence > 100 && cleared > 100);
}

static bool is_bounded(const char *loser_id, WallTime loser_opened_at)
{
    MergeFixture it = merge_fixture_new(true);
    TestBroker survivor = {0}, loser = {0};
    read_counters(&survivor, BEFORE);
    read_counters(&loser, loser_opened_at);
    loser.reading.broker_id = loser.process.memory.counters.broker_id = loser_id;
    ContainRecord contained = {
        .survivor = survivor.process, .loser = loser.process, .overlap_began_at = SPLIT};
    repair_apply_counters(it.index, &contained, &contained.survivor);
    bool bounded = known(merge_sources(it.index).lost.at_most);
    record_index_free(it.index);
    return bounded;
}

static void the_counters_of_a_quick_restart_bound_nothing(void **state)
{
    (void)state;
    assert_true(is_bounded("ID:host-1-2-0:1", SPLIT));
    assert_false(is_bounded("ID:host-1-2-0:2", SPLIT + SECOND));
    assert_true(is_bounded("ID:host-1-2-0:2", SPLIT - MINUTE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_that_nobody_consumed_from_has_no_duplicates),
        cmocka_unit_test(gaps_count_as_losses_only_across_damage),
        cmocka_unit_test(the_losers_depth_shows_losses_that_left_no_gap),
        cmocka_unit_test(a_gap_has_a_destination_only_if_its_producer_has_one),
        cmocka_unit_test(the_bounds_hold_and_each_duplicate_is_flagged),
        cmocka_unit_test(each_duplicate_of_a_dead_broker_is_listed),
        cmocka_unit_test(the_counters_of_a_quick_restart_bound_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

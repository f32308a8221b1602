/* Which subscriptions a repair keeps, and which of a topic's messages each one gets. */
#include "tests/unit/merge_fixture.h"

static void a_topics_message_goes_to_the_subscriptions_that_lack_it(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(false);
    RepairDurable *first = add_durable(&it, "first", 1), *gone = add_durable(&it, "gone", 2);
    add_durable(&it, "second", 25);
    gone->unsubscribed = journal_pos(1, 99);
    for (uint32_t i = 1; i <= 4; i++)
        add_stored(&it, arena_printf(test_arena(), "a:%u", i),
                   (MessageRef){.destination = it.topic, .offset = i * 10});
    add_stored(
        &it, "a:1",
        (MessageRef){.destination = it.topic, .offset = 50, .kind = REF_ACK, .durable = first});
    add_stored(
        &it, "a:3",
        (MessageRef){.destination = it.topic, .offset = 60, .kind = REF_ACK, .durable = first});
    assert_delivers(&it, "a:2>first a:3>second a:4>first>second");
    assert_false(gone->is_kept);
    record_index_free(it.index);
}

static void a_subscription_whose_record_was_overwritten_is_recreated(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    it.index->durables_listed = true;
    add_durable(&it, "listed", 0)->listed_in = IN_EXPORT;
    add_durable(&it, "removed since", 1)->listed_in = IN_EXPORT | IN_SURVIVOR_EXPORT;
    RepairDurable *acking = add_durable(&it, "acking", 0),
                  *ancient = add_durable(&it, "ancient", 0);
    add_stored(&it, "a:1", (MessageRef){.destination = it.topic, .offset = 10});
    add_stored(
        &it, "a:1",
        (MessageRef){.destination = it.topic, .offset = 15, .kind = REF_ACK, .durable = ancient});
    add_damage(&it, 1, 20);
    add_stored(&it, "a:2", (MessageRef){.destination = it.topic, .offset = 30, .sent_at = AFTER});
    add_stored(&it, "a:3", (MessageRef){.destination = it.topic, .offset = 40, .sent_at = AFTER});
    add_stored(
        &it, "a:2",
        (MessageRef){.destination = it.topic, .offset = 50, .kind = REF_ACK, .durable = acking});
    assert_delivers(&it, "a:2?>listed a:3?>listed>acking");
    assert_true(acking->recreated);
    record_index_free(it.index);
}

/* Someone may run the broker by hand between a repair's browse and the run that resumes it. */
static void a_browse_says_nothing_of_a_subscription_that_may_be_newer(void **state)
{
    (void)state;
    for (uint32_t copied = 1; copied <= 3; copied += 2) {
        MergeFixture it = merge_fixture_new(false);
        it.index->durables_listed = true;
        add_durable(&it, "unlisted", 5);
        add_stored(&it, "a:1", (MessageRef){.destination = it.topic, .offset = 10});
        add_on_disk(&it, IN_STORE, 3, "b:1", (MessageRef){.offset = 10});
        add_on_disk(&it, IN_LAST_COPY, copied, "b:2", (MessageRef){.offset = 1, .kind = REF_ACK});
        assert_delivers(&it, copied == 1 ? "b:1 a:1>unlisted" : "b:1");
        record_index_free(it.index);
    }
}

static void a_subscription_that_both_brokers_had_may_be_older_than_its_record(void **state)
{
    (void)state;
    MergeFixture it = merge_fixture_new(true);
    add_durable(&it, "both", 40)->exports_listing = 2;
    add_durable(&it, "one", 40)->exports_listing = 1;
    add_stored(&it, "a:1", (MessageRef){.destination = it.topic, .offset = 10});
    add_damage(&it, 1, 20);
    add_stored(&it, "a:2", (MessageRef){.destination = it.topic, .offset = 30});
    add_stored(&it, "a:3", (MessageRef){.destination = it.topic, .offset = 50});
    assert_delivers(&it, "a:2?>both a:3?>both>one");
    record_index_free(it.index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_topics_message_goes_to_the_subscriptions_that_lack_it),
        cmocka_unit_test(a_subscription_whose_record_was_overwritten_is_recreated),
        cmocka_unit_test(a_browse_says_nothing_of_a_subscription_that_may_be_newer),
        cmocka_unit_test(a_subscription_that_both_brokers_had_may_be_older_than_its_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

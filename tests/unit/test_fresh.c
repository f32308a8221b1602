#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/model/fresh.h"
#include "probes/model/oldest_messages.h"

enum { NOW = DAY };

static const ListState FRESH = {true, NOW - SECOND, .stale_at = NOW + SECOND};
static const ListState STALE = {true, NOW - MINUTE, .stale_at = NOW};

/* SSH still lists the stores, while Jolokia has stopped answering. */
static void a_store_loses_the_figures_of_a_stale_inventory(void **state)
{
    (void)state;
    Store stores[] = {{.used_bytes = 100, .messages = 7},
                      {.used_bytes = 200, .measured_by_broker = true, .messages = 8}};
    Catalog catalog = {.stores = {stores, 2, 0}, .stores_state = FRESH};
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = (Snapshot){.at = NOW, .catalog = &catalog};
    for (int is_stale = 0; is_stale < 2; is_stale++) {
        catalog.destinations_state = is_stale ? STALE : FRESH;
        const Snapshot *fresh = snapshot_without_stale(snapshot);
        const Store *served = fresh->catalog->stores.items;
        assert_int_equal(fresh->catalog->stores.count, 2);
        assert_int_equal(served[0].messages, is_stale ? UNKNOWN : 7);
        assert_int_equal(served[0].used_bytes, 100);
        assert_int_equal(served[1].used_bytes, is_stale ? UNKNOWN : 200);
        assert_int_equal(stores[0].messages, 7); /* the watch still shares these */
        shared_release(fresh);
    }
    shared_release(snapshot);
}

static void an_overdue_review_and_overdue_ages_are_left_out(void **state)
{
    (void)state;
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = (Snapshot){.catalog = &(Catalog){0},
                           .review = &(Review){.at = NOW},
                           .oldest = &(OldestMessages){.read_at = NOW}};
    for (Millis age = 10 * SECOND; age < 5 * MINUTE; age *= 4) {
        snapshot->at = snapshot->wall_at = NOW + age;
        const Snapshot *fresh = snapshot_without_stale(snapshot);
        assert_int_equal(fresh->review != NULL, age < 30 * SECOND);
        assert_int_equal(fresh->oldest != NULL, age < 2 * MINUTE);
        shared_release(fresh);
    }
    shared_release(snapshot);
}

/* One round of the job, `at` seconds after the start. A lookup finds `in_index`. */
static bool is_looked_up(OldestMessage *entry, const Destination *queue, Millis active_since,
                         int at, WallTime in_index)
{
    Millis now = NOW + at * (Millis)SECOND;
    QueueListing list = {0, active_since, {.asked = now, .answered = now}, now};
    OldestMessages earlier = {.queues = {entry, entry->queue != NULL, 0}};
    *entry = oldest_message_carry_over(&earlier, &list, queue);
    if (known(entry->sent_at)) {
        assert_int_equal(entry->read_at, now);
        return false;
    }
    entry->sent_at = in_index;
    entry->read_at = entry->looked_up_at = now;
    return true;
}

static void an_oldest_message_is_carried_over_only_while_its_queue_is_unchanged(void **state)
{
    (void)state;
    Destination queue = {.name = "orders", .depth = 5, .enqueued = 6, .dequeued = 1};
    OldestMessage entry = {0};
    /* The first lookups may be ahead of the checkpoint, and find a message that has gone. */
    assert_true(is_looked_up(&entry, &queue, NOW, 0, 111));
    assert_true(is_looked_up(&entry, &queue, NOW, 6, 111));
    assert_true(is_looked_up(&entry, &queue, NOW, 36, 222));
    for (int at = 66; at < 636; at += 30) {
        assert_false(is_looked_up(&entry, &queue, NOW, at, 333));
        assert_int_equal(entry.sent_at, 222);
    }
    const OldestMessage settled = entry;
    assert_true(is_looked_up(&entry, &queue, NOW, 636, 333));

    Number *figures[] = {&queue.depth, &queue.enqueued, &queue.dequeued, &queue.expired};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        entry = settled;
        ++*figures[i];
        assert_true(is_looked_up(&entry, &queue, NOW, 610, 222));
        assert_true(is_looked_up(&entry, &queue, NOW, 640, 333));
        assert_false(is_looked_up(&entry, &queue, NOW, 670, 444));
        --*figures[i];
    }
    const Millis other_runs[] = {0, NOW + MINUTE};
    for (size_t i = 0; i < COUNT_OF(other_runs); i++) {
        entry = settled;
        assert_true(is_looked_up(&entry, &queue, other_runs[i], 610, 333));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_loses_the_figures_of_a_stale_inventory),
        cmocka_unit_test(an_overdue_review_and_overdue_ages_are_left_out),
        cmocka_unit_test(an_oldest_message_is_carried_over_only_while_its_queue_is_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/unit.h"

#include "actions/common/depth_check.h"
#include "actions/stores/store_backup.h"

enum { FULL = 32 << 20, OVERLAP = 1000 * SECOND };

static Destination queue(const char *name, Number depth, Number in, Number out)
{
    return (Destination){DESTINATION_QUEUE, name, .depth = depth, .enqueued = in, .dequeued = out};
}

/* `now` is NULL if the broker has no such queue. */
static DepthVerdict verdict_of(Number before, Number expected, bool exact, Destination *now)
{
    DepthEntry entry = {SCANNED_QUEUE, "queue://q", before, expected, exact};
    DepthRecord record = {true, .entries = {&entry, 1}};
    Inventory inventory = {.destinations = {now, now != NULL}};
    DepthComparison result = depth_compare(test_arena(), &record, NULL, &inventory);
    return result.results.count ? result.results.items->verdict : DEPTH_SAME;
}

static void only_what_was_harmless_may_be_missing(void **state)
{
    (void)state;
    assert_int_equal(verdict_of(0, UNKNOWN, true, NULL), DEPTH_FORGOTTEN);
    assert_int_equal(verdict_of(0, 0, false, NULL), DEPTH_FORGOTTEN);
    assert_int_equal(verdict_of(UNKNOWN, 4, true, NULL), DEPTH_SAME);
    assert_int_equal(verdict_of(0, 0, true, NULL), DEPTH_MISSING);
    assert_int_equal(verdict_of(3, 3, false, NULL), DEPTH_MISSING);
    assert_int_equal(verdict_of(3, UNKNOWN, true, NULL), DEPTH_MISSING);

    Destination four = queue("q", 4, 0, 0), refilled = queue("q", 9, 5, 0);
    assert_int_equal(verdict_of(UNKNOWN, 4, true, &four), DEPTH_REAPPEARED);
    assert_int_equal(verdict_of(9, 9, false, &four), DEPTH_DIFFERS);
    assert_int_equal(verdict_of(9, 4, true, &refilled), DEPTH_SHORT);
}

static void traffic_explains_a_difference_and_never_a_loss(void **state)
{
    (void)state;
    Random random = {1};
    for (int round = 0; round < 2000; round++) {
        Number before = 1 + (Number)random_below(&random, 50),
               in = (Number)random_below(&random, 20);
        Number out = (Number)random_below(&random, (size_t)(before + in));
        Destination busy = queue("q", before + in - out, in, out);
        assert_int_equal(verdict_of(before, before, true, &busy),
                         in == out ? DEPTH_SAME : DEPTH_DIFFERS);

        out = (Number)random_below(&random, (size_t)before);
        Destination one_short = queue("q", before - out - 1, 0, out);
        assert_int_equal(verdict_of(before, before, true, &one_short), DEPTH_SHORT);
    }
}

/* Takes two readings, under a producer and a consumer, of a queue that had `opened` messages when
 * the broker started. */
static DepthVerdict verdict_under_traffic(Random *random, Number before, Number opened)
{
    Destination readings[2];
    Number in = 0, out = 0;
    bool busy = opened == before; /* If so, traffic also goes on between and within the readings. */
    for (size_t i = 0; i < 2; i++) {
        in += i && !busy ? 0 : (Number)random_below(random, 100);
        out += i && !busy ? 0 : (Number)random_below(random, (size_t)(opened + in - out + 1));
        readings[i] = queue("q", opened + in - out, in, out);
        if (busy && random_below(random, 2))
            readings[i].enqueued = ++in;
    }
    DepthEntry entry = {SCANNED_QUEUE, "queue://q", before, before, true};
    DepthRecord record = {true, .entries = {&entry, 1}, .stores = {&(StorePosition){0}, 1}};
    return depth_compare(test_arena(), &record, &(Inventory){.destinations = {readings, 1}},
                         &(Inventory){.destinations = {readings + 1, 1}})
        .results.items->verdict;
}

static void new_messages_hide_no_loss_and_consumers_no_surplus(void **state)
{
    (void)state;
    Random random = {4};
    for (int round = 0; round < 2000; round++) {
        Number before = 1 + (Number)random_below(&random, 50);
        assert_int_equal(verdict_under_traffic(&random, before, before - 1), DEPTH_SHORT);
        assert_int_equal(verdict_under_traffic(&random, before, before + 1), DEPTH_SURPLUS);
        assert_in_range(verdict_under_traffic(&random, before, before), DEPTH_SAME, DEPTH_DIFFERS);
    }
}

static void subscriptions_and_hidden_queues(void **state)
{
    (void)state;
    Subscription durable = {"a:b", "c", .pending = 5, .in_flight = 2};
    Destination clashing[] = {queue("x:y", 2, 0, 0), queue("x_y", 1, 0, 0)};
    Inventory before = {.subscriptions = {&durable, 1}, .destinations = {clashing, 2}};
    DepthRecord record = {0};
    depth_record_add_inventory(test_arena(), &record, &before);
    depth_record_sort(&record);
    assert_false(record.complete);
    assert_int_equal(depth_record_find(&record, SCANNED_SUBSCRIPTION, "a:b:c")->before, 7);

    Inventory after = {.destinations = {&clashing[1], 1},
                       .collisions = {&(NameCollision){"x:y", "x_y"}, 1}};
    DepthComparison result = depth_compare(test_arena(), &record, NULL, &after);
    assert_string_equal(result.results.items[0].entry->name, "a:b:c");
    assert_int_equal(result.results.items[0].verdict, DEPTH_MISSING);
    assert_int_equal(result.results.items[1].verdict, DEPTH_UNKNOWN);
    assert_int_equal(result.results.items[2].verdict, DEPTH_SAME);
}

static void a_queue_must_have_opened_with_the_expected_depth(void **state)
{
    (void)state;
    static const struct {
        Number depth, in, out;
        ExpectedDepth expected;
        OpeningDepth result;
    } CASES[] = {
        {10, 0, 0, {10, 0, 0}, {DEPTH_SAME, 10}},
        {12, 5, 3, {10, 0, 0}, {DEPTH_SAME, 10}},
        {0, 0, 10, {10, 0, 0}, {DEPTH_SAME, 10}},
        {9, 0, 0, {10, 0, 0}, {DEPTH_SHORT, 9}},
        {10, 1, 0, {10, 0, 0}, {DEPTH_SHORT, 9}}, /* A new message hides no loss. */
        {11, 0, 0, {10, 0, 0}, {DEPTH_SURPLUS, 11}},
        {10, 0, 1, {10, 0, 0}, {DEPTH_SURPLUS, 11}},
        {1, 0, 0, {0, 0, 0}, {DEPTH_SURPLUS, 1}},
        /* Prepared acks allow only for fewer messages, and prepared adds only for more. */
        {8, 0, 0, {10, 2, 0}, {DEPTH_SAME, 8}},
        {7, 0, 0, {10, 2, 0}, {DEPTH_SHORT, 7}},
        {11, 0, 0, {10, 2, 0}, {DEPTH_SURPLUS, 11}},
        {13, 0, 0, {10, 0, 3}, {DEPTH_SAME, 13}},
        {14, 0, 0, {10, 0, 3}, {DEPTH_SURPLUS, 14}},
        {9, 0, 0, {10, 0, 3}, {DEPTH_SHORT, 9}},
        /* The right depth proves nothing without the counters. */
        {10, UNKNOWN, 0, {10, 0, 0}, {DEPTH_UNKNOWN, UNKNOWN}},
        {10, 0, UNKNOWN, {10, 0, 0}, {DEPTH_UNKNOWN, UNKNOWN}},
        {UNKNOWN, 0, 0, {10, 0, 0}, {DEPTH_UNKNOWN, UNKNOWN}},
        {INT64_MAX, 0, 1, {10, 0, 0}, {DEPTH_UNKNOWN, UNKNOWN}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Destination now = queue("q", CASES[i].depth, CASES[i].in, CASES[i].out);
        OpeningDepth result = depth_check_queue(&now, CASES[i].expected);
        assert_int_equal(result.verdict, CASES[i].result.verdict);
        assert_int_equal(result.opened_with, CASES[i].result.opened_with);
    }
    assert_int_equal(depth_check_queue(NULL, (ExpectedDepth){10, 10, 0}).verdict, DEPTH_MISSING);
}

static DepthVerdict verdict_against_ten(Subscription durable, Number published,
                                        Number prepared_acks)
{
    Destination topic = {DESTINATION_TOPIC, "t", .enqueued = published};
    return depth_check_subscription(&durable, &topic, (ExpectedDepth){10, prepared_acks, 0})
        .verdict;
}

static void only_traffic_excuses_a_subscription_with_another_depth(void **state)
{
    (void)state;
    Subscription same = {.pending = 10, .enqueued = UNKNOWN};
    Subscription in_flight = {.pending = 7, .enqueued = 10};
    Subscription fewer = {.pending = 9, .enqueued = 9};
    Subscription more = {.pending = 11, .enqueued = 11};
    Subscription uncounted = {.pending = UNKNOWN, .enqueued = UNKNOWN};
    assert_int_equal(verdict_against_ten(same, 0, 0), DEPTH_SAME);
    assert_int_equal(verdict_against_ten(in_flight, 0, 0), DEPTH_SAME);
    assert_int_equal(verdict_against_ten(uncounted, 0, 0), DEPTH_SHORT);
    assert_int_equal(verdict_against_ten(fewer, 0, 0), DEPTH_SHORT);
    assert_int_equal(verdict_against_ten(fewer, 5, 0), DEPTH_SHORT);
    assert_int_equal(verdict_against_ten(fewer, 0, 1), DEPTH_DIFFERS);
    assert_int_equal(verdict_against_ten(more, 0, 0), DEPTH_SURPLUS);
    assert_int_equal(verdict_against_ten(more, 1, 0), DEPTH_DIFFERS);
    more.topic = "prices.>";
    assert_int_equal(verdict_against_ten(more, 0, 0), DEPTH_DIFFERS);
    in_flight.online = fewer.online = YES;
    assert_int_equal(verdict_against_ten(in_flight, 0, 0), DEPTH_DIFFERS);
    assert_int_equal(verdict_against_ten(fewer, 0, 0), DEPTH_SHORT);
    assert_int_equal(depth_check_subscription(NULL, NULL, (ExpectedDepth){0}).verdict,
                     DEPTH_MISSING);
}

static void a_record_does_not_need_the_counters_to_show_a_loss(void **state)
{
    (void)state;
    Destination uncounted = queue("q", UNKNOWN, 0, 0), fewer = queue("q", 2, UNKNOWN, UNKNOWN);
    Destination one_short = queue("q", 1, UNKNOWN, 1);
    assert_int_equal(verdict_of(3, 3, true, &uncounted), DEPTH_UNKNOWN);
    assert_int_equal(verdict_of(0, 0, true, &uncounted), DEPTH_SAME);
    assert_int_equal(verdict_of(3, 3, true, &fewer), DEPTH_UNKNOWN);
    assert_int_equal(verdict_of(3, 3, true, &one_short), DEPTH_SHORT);
}

static StoreScan scan_at(Number last_file, Number opened_file, Number opened_offset)
{
    StoreScan scan = {.directory = "."};
    *ARRAY_PUSH(test_arena(), scan.files) = (ScannedFile){last_file, .used_bytes = 100};
    *ARRAY_PUSH(test_arena(), scan.files) = (ScannedFile){last_file + 1, .used_bytes = 0};
    if (opened_file)
        *ARRAY_PUSH(test_arena(), scan.openings) = (StoreOpening){opened_file, opened_offset, ""};
    return scan;
}

static void an_opening_shows_even_once_its_file_is_gone(void **state)
{
    (void)state;
    StoreScan scans[] = {scan_at(5, 4, 28), scan_at(5, 0, 0), scan_at(5, 5, 28), scan_at(6, 0, 0)};
    DepthRecord record = {0};
    assert_int_equal(depth_record_opened_since(&record, scans), TRI_UNKNOWN);
    depth_record_add_scan(test_arena(), &record, scans, true);
    for (size_t i = 0; i < COUNT_OF(scans); i++)
        assert_int_equal(depth_record_opened_since(&record, &scans[i]), tristate(i >= 2));
}

static void a_record_survives_saving_and_damage_is_no_crash(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    StoreScan scan = scan_at(5, 4, 28);
    *ARRAY_PUSH(arena, scan.destinations) =
        (ScannedDestination){SCANNED_QUEUE, "queue://\"注文\"\n", .pending = 3};
    *ARRAY_PUSH(arena, scan.destinations) =
        (ScannedDestination){SCANNED_TOPIC, "topic://t", .pending = 9};
    *ARRAY_PUSH(arena, scan.destinations) =
        (ScannedDestination){SCANNED_SUBSCRIPTION, "c:s", .pending = 9};
    *ARRAY_PUSH(arena, scan.rebuild_changes) =
        (RebuildChange){SCANNED_SUBSCRIPTION, "c:s", 9, UNKNOWN, ""};
    DepthRecord record = {.complete = true}, loaded;
    depth_record_add_scan(arena, &record, &scan, true);
    depth_record_sort(&record);
    assert_int_equal(record.entries.count, 2);
    assert_int_equal(depth_record_find(&record, SCANNED_SUBSCRIPTION, "c:s")->expected, UNKNOWN);

    const char *text = depth_record_text(arena, &record);
    assert_true(depth_record_parse(arena, text, &loaded));
    assert_string_equal(depth_record_text(arena, &loaded), text);
    assert_false(
        depth_record_parse(arena, "{\"version\":2,\"entries\":[],\"stores\":[]}", &loaded));
    Random random = {2};
    for (int round = 0; round < 2000; round++)
        if (depth_record_parse(arena, random_damage(&random, arena, text), &loaded))
            depth_compare(arena, &loaded, NULL, &(Inventory){0});
        else
            assert_false(loaded.complete);
}

static void add_journal(StorePart *part, Number length, WallTime written_at)
{
    Number id = (Number)part->journals.count + 1;
    *ARRAY_PUSH(test_arena(), part->journals) = (JournalEntry){id, length, length, written_at};
}

/* An idle broker's write file lies below a preallocated file and ack compaction files, while the
 * other broker writes above them. */
static void no_write_file_is_ever_linked(void **state)
{
    (void)state;
    Random random = {3};
    for (int round = 0; round < 2000; round++) {
        StorePart part = {0};
        size_t write_file = 1 + random_below(&random, 30);
        while (part.journals.count < write_file)
            add_journal(&part, FULL, OVERLAP - MINUTE);
        for (size_t n = random_below(&random, 40); n; n--)
            add_journal(&part, 4000, OVERLAP - MINUTE);
        if (random_below(&random, 2))
            add_journal(&part, FULL, OVERLAP - MINUTE);
        for (size_t n = random_below(&random, 5); n; n--)
            add_journal(&part, FULL, OVERLAP + (Number)random_below(&random, 3) * SECOND);
        assert_in_range(store_first_writable(&part, OVERLAP), write_file - 1, write_file);
        assert_int_equal(store_first_writable(&part, UNKNOWN), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_was_harmless_may_be_missing),
        cmocka_unit_test(traffic_explains_a_difference_and_never_a_loss),
        cmocka_unit_test(new_messages_hide_no_loss_and_consumers_no_surplus),
        cmocka_unit_test(subscriptions_and_hidden_queues),
        cmocka_unit_test(a_queue_must_have_opened_with_the_expected_depth),
        cmocka_unit_test(only_traffic_excuses_a_subscription_with_another_depth),
        cmocka_unit_test(a_record_does_not_need_the_counters_to_show_a_loss),
        cmocka_unit_test(an_opening_shows_even_once_its_file_is_gone),
        cmocka_unit_test(a_record_survives_saving_and_damage_is_no_crash),
        cmocka_unit_test(no_write_file_is_ever_linked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

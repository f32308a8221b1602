#include "tests/unit/unit.h"

#include "actions/contain/contain_record.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/messages/browse_limits.h"

enum { ROUNDS = 2000, MEBIBYTE = 1 << 20 };

static StoreWriter writer_with(size_t broker, WallTime opened_at, Locker locker)
{
    Installation *installation = ARENA_NEW(test_arena(), Installation);
    ProcessIdentity *id = ARENA_NEW(test_arena(), ProcessIdentity);
    Process *process = ARENA_NEW(test_arena(), Process);
    installation->xml.locker = locker;
    id->installation = installation;
    *process = (Process){id, .own = true};
    return (StoreWriter){broker, broker ? "mq-b" : "mq-a", process, .opened_at = opened_at,
                         .has_lock = locker == LOCKER_FILE};
}

static void a_healthy_writer_survives_and_else_the_first(void **state)
{
    (void)state;
    Random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        StoreWriter two[2];
        size_t first = random_below(&random, 2);
        for (size_t i = 0; i < 2; i++) {
            two[i] = writer_with(i, i == first ? 1000 : 2000, LOCKER_FILE);
            two[i].clients = (Number)random_below(&random, 100);
            two[i].store_problem = random_below(&random, 3) ? NULL : "is hung";
        }
        size_t expected = two[first].store_problem && !two[!first].store_problem ? !first : first;
        StoreWriters writers = {two, .count = 2};
        SurvivorChoice choice = split_brain_choose_survivor(test_arena(), writers);
        assert_ptr_equal(choice.writer, &two[expected]);
        assert_ptr_equal(split_brain_choose_loser(writers, choice.writer), &two[!expected]);
        assert_contains(choice.reason, two[0].store_problem == two[1].store_problem
                                           ? "opened the store first"
                                           : "is hung");
        assert_int_equal(split_brain_is_lockless(&two[first], &two[!first]), YES);
        assert_int_equal(split_brain_is_lockless(&two[!first], &two[first]), NO);
    }
}

/* Both hosts list the lock. */
static void on_a_file_server_the_locks_owner_survives(void **state)
{
    (void)state;
    Random random = {4};
    Destination queue = {DESTINATION_QUEUE, .name = "orders"};
    Inventory inventory = {.destinations = {&queue, 1}, .has_destinations = true};
    for (int round = 0; round < ROUNDS; round++) {
        StoreWriter two[2];
        size_t at = random_below(&random, 2), local = random_below(&random, 3);
        for (size_t i = 0; i < 2; i++) {
            two[i] = writer_with(i, i == at ? 1000 : 2000, LOCKER_FILE);
            two[i].opening_logged = true;
            two[i].locks_on_server = i != local;
            two[i].local_lock_option = i == local ? "nolock" : NULL;
            two[i].clients = (Number)random_below(&random, 2);
        }
        StoreWriter *owner = &two[local < 2 ? !local : !at], *other = &two[owner == two];
        owner->inventory = &inventory;
        queue.enqueued = (Number)random_below(&random, 2);
        assert_ptr_equal(split_brain_lock_owner(&two[0], &two[1]), owner);
        assert_int_equal(split_brain_is_lockless(owner, other), NO);
        assert_int_equal(split_brain_is_lockless(other, owner), YES);
        bool owner_is_idle = !queue.enqueued && !owner->clients && other->clients;
        SurvivorChoice choice =
            split_brain_choose_survivor(test_arena(), (StoreWriters){two, .count = 2});
        assert_ptr_equal(choice.writer, owner_is_idle ? other : owner);
        assert_int_equal(strstr(choice.reason, "has received messages since") != NULL,
                         queue.enqueued);
        owner->store_problem = "is hung";
        assert_ptr_equal(
            split_brain_choose_survivor(test_arena(), (StoreWriters){two, .count = 2}).writer,
            other);
    }
}

/* The broker that was started first may have waited longest. */
static void with_no_logs_a_start_time_names_no_owner(void **state)
{
    (void)state;
    StoreWriter a = writer_with(0, HOUR, LOCKER_FILE), b = writer_with(1, DAY, LOCKER_FILE);
    a.locks_on_server = b.locks_on_server = true;
    assert_null(split_brain_lock_owner(&a, &b));
    b.store_unresponsive = true;
    assert_ptr_equal(split_brain_lock_owner(&a, &b), &a);
    a.lost_lock_at = DAY + HOUR;
    assert_ptr_equal(split_brain_lock_owner(&a, &b), &b);
}

static const char *cause_of(Timeline timeline, StoreWriter a, StoreWriter b)
{
    Snapshot snapshot = {.timeline = &timeline};
    const SplitBrainCause *cause = split_brain_cause(&snapshot, &a, &b);
    assert_ptr_equal(split_brain_cause(&snapshot, &b, &a), cause);
    assert_ptr_equal(split_brain_cause_named(cause->word), cause);
    return cause->word;
}

static void each_cause_is_distinguished(void **state)
{
    (void)state;
    StoreWriter a = writer_with(0, HOUR, LOCKER_FILE), b = writer_with(1, DAY, LOCKER_FILE),
                changed = a;
    Timeline quiet = {0};
    assert_string_equal(cause_of(quiet, a, b), "lying-filesystem");
    Event outage = event_new(EVENT_NFS_ERROR, FROM_KERNEL, 0, DAY - MINUTE, "not responding");
    assert_string_equal(cause_of((Timeline){.events = {&outage, 1}}, a, b), "lock-lost");
    changed.has_lock = false;
    assert_string_equal(cause_of(quiet, changed, b), "lock-lost");
    changed = a;
    changed.lock_deleted = true;
    assert_string_equal(cause_of(quiet, changed, b), "lock-deleted");
    assert_string_equal(cause_of(quiet, a, writer_with(0, DAY, LOCKER_NONE)), "second-process");
    assert_string_equal(cause_of(quiet, a, writer_with(1, DAY, LOCKER_NONE)), "locking-off");
    assert_string_equal(cause_of(quiet, writer_with(0, HOUR, LOCKER_DATABASE), b), "lease");
    changed = b;
    changed.has_lock = false;
    assert_string_equal(cause_of(quiet, a, changed), "keep-alive-off");
}

static QueueStats backlog_of(Number depth, Number each)
{
    return (QueueStats){.depth = depth,
                        .stored_bytes = depth * each,
                        .memory_limit = 64 * (Number)MEBIBYTE,
                        .broker_memory_limit = 64 * (Number)MEBIBYTE,
                        .page_size = 200,
                        .unpaged = depth,
                        .cache_enabled = NO,
                        .cursor_has_space = YES};
}

/* The broker's own rule: a page at a time, while the queue is under 70% of its limit. */
static void no_permitted_browse_fills_the_broker(void **state)
{
    (void)state;
    Random random = {2};
    int allowed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Number each = 1 + (Number)random_below(&random, 100000), loaded = 0;
        QueueStats queue_stats = backlog_of(1 + (Number)random_below(&random, 3000), each);
        queue_stats.broker_memory_percent = (Number)random_below(&random, 100);
        queue_stats.memory_limit = MEBIBYTE * (1 + (Number)random_below(&random, 64));
        if (browse_overload(test_arena(), &queue_stats))
            continue;
        allowed++;
        for (Number left = queue_stats.depth;
             left > 0 && 10 * loaded < 7 * queue_stats.memory_limit; left -= 200)
            loaded += (left < 200 ? left : 200) * (each + 1024);
        assert_true(loaded < queue_stats.memory_limit);
        assert_true(queue_stats.broker_memory_percent +
                        100 * loaded / queue_stats.broker_memory_limit <
                    90);
    }
    assert_in_range(allowed, ROUNDS / 20, ROUNDS / 2);
}

static void a_lone_backlog_may_be_browsed_but_not_on_a_contested_store(void **state)
{
    (void)state;
    QueueStats queue_stats = backlog_of(1000000, 1024);
    assert_null(browse_overload(test_arena(), &queue_stats));
    assert_false(browse_stays_in_memory(&queue_stats));
    queue_stats.cursor_has_space = NO;
    assert_true(browse_stays_in_memory(&queue_stats));
    queue_stats.consumers = 1;
    assert_false(browse_stays_in_memory(&queue_stats));
}

static void only_consumed_messages_may_be_missing_from_a_browse(void **state)
{
    (void)state;
    BrowseOutcome browsed = {backlog_of(1000, 1), backlog_of(1000, 1), .count = 990,
                             .past_cap = true};
    browsed.after.unpaged = 0;
    assert_contains(browse_shortfall(test_arena(), &browsed), "990 of 1,000");
    browsed.after.dequeued = 10;
    assert_null(browse_shortfall(test_arena(), &browsed));
    browsed.after.unpaged = 5;
    assert_non_null(browse_shortfall(test_arena(), &browsed));
    browsed.after.enqueued = 5;
    assert_null(browse_shortfall(test_arena(), &browsed));
    browsed.past_cap = false;
    assert_contains(browse_shortfall(test_arena(), &browsed), "maxBrowsePageSize");
    browsed.after.depth = 0;
    assert_null(browse_shortfall(test_arena(), &browsed));
    browsed.after.depth = 300;
    browsed.count = BROWSE_DEFAULT_CAP;
    browsed.after.dequeued = 700;
    assert_contains(browse_shortfall(test_arena(), &browsed), "caps browsing");
    browsed.before.depth = UNKNOWN;
    assert_contains(browse_shortfall(test_arena(), &browsed), "unknown");
}

static const char VERSION_1[] =
    "{\"version\": 1, \"containments\": [{\"id\": \"20260302T091240Z-7\", \"by\": \"ann@laptop\","
    " \"cause\": \"lock-deleted\", \"overlap_began_at\": 1, \"began_at\": 2,"
    " \"loser_stopped_at\": null, \"survivor\": {\"broker\": \"mq-a\", \"pid\": 9,"
    " \"started_at\": 0, \"export\": \".amqtop/contained/a\", \"local\": \"/a\", \"memory\":"
    " {\"began_at\": 3, \"ended_at\": 4, \"broker_id\": \"ID:a\", \"saved\": 5, \"problem\": null,"
    " \"queues\": [{\"name\": \"it's\", \"depth\": 6, \"dequeued\": null, \"consumers\": 0,"
    " \"saved\": 5, \"complete\": false, \"shortfall\": \"cut\"}], \"has_durables\": true,"
    " \"durables\": [{\"topic\": \"t\", \"client_id\": \"c\", \"name\": \"n\", \"selector\": "
    "null}]}},"
    " \"loser\": {\"broker\": \"mq-b\"},"
    " \"kept\": [{\"path\": \".amqtop/backups/k\", \"broker\": \"mq-a\", \"at\": 8}]}]}";

static void a_record_of_version_1_is_read_and_written_whole(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    ContainRecords first, all;
    Error error = {0};
    assert_true(contain_records_from_text(arena, VERSION_1, &first, &error));
    assert_true(
        contain_records_from_text(arena, contain_records_to_text(arena, first), &all, &error));
    const ContainRecord *one = contain_records_find(all, "20260302T091240Z-7");
    assert_non_null(one);
    assert_false(known(one->loser_stopped_at) || known(one->loser.memory.began_at));
    assert_string_equal(one->survivor.store_file, ".amqtop/contained/a");
    assert_string_equal(one->survivor.memory.broker_id, "ID:a");
    assert_string_equal(one->survivor.memory.durables.items[0].client_id, "c");
    assert_string_equal(one->kept.items[0].path, ".amqtop/backups/k");
    const ExportedQueue *queue = memory_export_find_queue(&one->survivor.memory, "it's");
    assert_true(queue && queue->depth == 6 && !known(queue->dequeued) && !queue->complete);
    assert_null(memory_export_find_queue(&one->survivor.memory, "other"));
    assert_false(one->survivor.counters.count || known(one->survivor.memory.counters.read_at) ||
                 known(one->survivor.opened_at));
}

static void the_last_counters_of_each_start_are_kept(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Destination rows[] = {{DESTINATION_TOPIC, "prices", .depth = UNKNOWN, .expired = 4},
                          {DESTINATION_TOPIC, "ActiveMQ.Advisory.Queue", .advisory = true}};
    Subscription durable = {"c", "n", "prices", .pending = 7};
    Inventory inventory = {
        .destinations = {rows, 2}, .subscriptions = {&durable, 1}, .has_destinations = true};
    ContainRecord written = {.id = "1"};
    const char *const starts[] = {"ID:1", "ID:1", "ID:2"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        inventory.broker_id = starts[i];
        rows[0].enqueued = 10 + (Number)i;
        contained_process_add_counters(arena, &written.loser,
                                       broker_counters_of(arena, &inventory, (WallTime)i));
    }
    contained_process_add_counters(arena, &written.loser, broker_counters_of(arena, NULL, 9));

    ContainRecords all;
    const char *text = contain_records_to_text(arena, (ContainRecords){&written, .count = 1});
    assert_true(contain_records_from_text(arena, text, &all, &(Error){0}));
    assert_int_equal(all.items[0].loser.counters.count, 2);
    const BrokerCounters *first = all.items[0].loser.counters.items;
    const DestinationCounters *topic = first->destinations.items;
    assert_true(first->read_at == 1 && first->destinations.count == 1);
    assert_true(topic->kind == DESTINATION_TOPIC && topic->enqueued == 11 && topic->expired == 4);
    assert_true(!known(topic->depth) && first->durables.items[0].pending == 7);
    assert_string_equal(first[1].broker_id, "ID:2");
}

static void a_damaged_or_newer_record_is_refused(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Random random = {3};
    ContainRecords all;
    Error error = {0};
    assert_false(contain_records_from_text(arena, "{\"version\": 2}", &all, &error));
    assert_contains(error.text, "newer amqtop");
    for (int round = 0; round < ROUNDS; round++) {
        if (contain_records_from_text(arena, random_damage(&random, arena, VERSION_1), &all,
                                      &error))
            assert_true(contain_records_from_text(arena, contain_records_to_text(arena, all), &all,
                                                  &error));
        else
            assert_int_equal(error.kind, ERROR_MALFORMED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_writer_survives_and_else_the_first),
        cmocka_unit_test(on_a_file_server_the_locks_owner_survives),
        cmocka_unit_test(with_no_logs_a_start_time_names_no_owner),
        cmocka_unit_test(each_cause_is_distinguished),
        cmocka_unit_test(no_permitted_browse_fills_the_broker),
        cmocka_unit_test(a_lone_backlog_may_be_browsed_but_not_on_a_contested_store),
        cmocka_unit_test(only_consumed_messages_may_be_missing_from_a_browse),
        cmocka_unit_test(a_record_of_version_1_is_read_and_written_whole),
        cmocka_unit_test(the_last_counters_of_each_start_are_kept),
        cmocka_unit_test(a_damaged_or_newer_record_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

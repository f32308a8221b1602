/* The pure parts of the post-mortem, the backups' names, and the comparison of a failover's
 * clients. */
#include <stdlib.h>

#include "actions/brokers/client_return.h"
#include "probes/base/output.h"
#include "probes/base/str.h"
#include "probes/checks/timeline/active_spans.h"
#include "probes/history/action_records.h"
#include "probes/history/masking.h"
#include "probes/model/backups.h"
#include "tests/unit/unit.h"
#include "views/output/post_mortem.h"

static const WallTime START = 1767225600000; /* 2026-01-01T00:00:00Z */

typedef struct {
    Snapshot snapshot;
    Timeline timeline;
} World;

static World *world_new(Role a, Role b)
{
    World *world = ARENA_NEW(test_arena(), World);
    world->snapshot = (Snapshot){"prod", .wall_at = START + DAY, .verdict = VERDICT_HEALTHY,
                                 .reason = "", .timeline = &world->timeline};
    world->snapshot.brokers[0] = (Broker){"mq-a", .role = a};
    world->snapshot.brokers[1] = (Broker){"mq-b", .role = b};
    world->timeline.hosts[0].covered_since = world->timeline.hosts[1].covered_since = START;
    return world;
}

static Event *add(World *world, int second, size_t broker, EventKind kind)
{
    Event *event = ARRAY_PUSH(test_arena(), world->timeline.events);
    *event = event_new(kind, FROM_LOG, broker, START + (Millis)second * SECOND, "(mq, ID:1)");
    return event;
}

static char *draft_of(const World *world, Period period, const char *audit, const char *repair)
{
    BundleText files[] = {{AUDIT_LOG_NAME, .text = audit}, {"repair-1.json", .text = repair}};
    ActionRecords records = action_records_parse(test_arena(), (BundleTexts){{files, .count = 2}});
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    post_mortem_print(out, &world->snapshot, period, &records);
    fclose(out);
    arena_on_free(test_arena(), free, text);
    return text;
}

static const Period ALWAYS = {UNKNOWN, INT64_MAX};

/* Polls report each change up to 4 s late, and in between still report the old role. */
static void late_polls_do_not_change_the_spans(void **state)
{
    (void)state;
    for (Random random = {1}; random.state < 2000; random = (Random){random.state + 1}) {
        Random dice = random;
        size_t turns = 1 + random_below(&dice, 6), last = (turns - 1) % 2;
        World *world = world_new(last ? ROLE_STANDBY : ROLE_ACTIVE, last ? ROLE_ACTIVE : ROLE_DOWN);
        for (int turn = 0; turn < (int)turns; turn++) {
            size_t broker = (size_t)turn % 2;
            int from = 100 * turn + 10, until = from + 90;
            add(world, from, broker, EVENT_STARTED);
            add(world, from + (int)random_below(&dice, 5), broker, EVENT_ROLE)->count =
                ROLE_STANDBY;
            add(world, from + 6, broker, EVENT_ROLE)->count = ROLE_ACTIVE;
            if (turn + 1 == (int)turns)
                break;
            add(world, until, broker, EVENT_STOPPING);
            add(world, until + (int)random_below(&dice, 5), broker, EVENT_ROLE)->count =
                ROLE_ACTIVE;
        }
        events_sort(world->timeline.events);
        ActiveSpans spans = active_spans(test_arena(), &world->snapshot);
        assert_int_equal(spans.count, 2 * turns - 1);
        for (size_t i = 0; i < spans.count; i++) {
            assert_int_equal(spans.items[i].broker, i % 2 ? WHOLE_PAIR : i / 2 % 2);
            assert_int_equal(spans.items[i].from,
                             START + (Millis)(100 * (i / 2) + (i % 2 ? 100 : 10)) * SECOND);
        }
        assert_int_equal(spans.items[spans.count - 1].end, SPAN_ONGOING);
    }
}

static void what_is_not_known_is_not_claimed(void **state)
{
    (void)state;
    World *world = world_new(ROLE_DOWN, ROLE_ACTIVE);
    add(world, 50, 0, EVENT_UNCLEAN_STOP);
    add(world, 60, 1, EVENT_STARTED);
    const char *draft = draft_of(world, ALWAYS, NULL, NULL);
    assert_contains(draft, "| mq-a | before the log begins | by 2026-01-01 00:00:50 | not known |");
    assert_contains(draft, "| none | by 2026-01-01 00:00:50 | 2026-01-01 00:01:00 | 10s or more |");

    world->timeline.hosts[0].covered_since = UNKNOWN;
    draft = draft_of(world, ALWAYS, NULL, NULL);
    assert_null(strstr(draft, "| none |"));
    assert_contains(draft, "mq-a was NOT read");
    assert_contains(draft, "Not counted: whatever only the log of mq-a shows");

    world = world_new(ROLE_UNKNOWN, ROLE_ACTIVE);
    add(world, 10, 0, EVENT_STARTED);
    add(world, 60, 1, EVENT_STARTED);
    draft = draft_of(world, ALWAYS, NULL, NULL);
    assert_contains(draft, "| mq-a | 2026-01-01 00:00:10 | not known |");
    assert_null(strstr(draft, "| none |"));
}

static const char REPAIR[] =
    "{\"schema\": 1, \"at\": \"2026-01-01T05:00:00Z\", \"split_at\": \"2026-01-01T00:01:00Z\", "
    "\"verified\": false, \"lost_at_least\": 3, \"lost_at_most\": 40, \"resent\": {\"q\": [\"x\"]},"
    "\"destinations\": [{\"name\": \"queue://orders\", \"maybe_twice\": 7, \"lost_at_least\": 3, "
    "\"lost_at_most\": null}]}";

static void a_split_brain_has_its_repair_or_is_not_counted(void **state)
{
    (void)state;
    World *world = world_new(ROLE_ACTIVE, ROLE_STANDBY);
    add(world, 60, WHOLE_PAIR, EVENT_BOTH_ACTIVE)->took = 10 * MINUTE;
    Period within = {START + 5 * MINUTE, START + 6 * MINUTE};
    assert_contains(draft_of(world, within, NULL, NULL), "Not counted: both brokers wrote");

    const char *masked = mask_repair_report(test_arena(), REPAIR, (Strings){0});
    const char *draft = draft_of(world, within, NULL, masked);
    assert_contains(draft, "3 to 40 messages as lost (queue://orders: 3 messages or more), and 7");
    assert_contains(draft, "NOT verified");
    assert_null(strstr(draft, "Not counted: both"));

    add(world, 6 * 3600, WHOLE_PAIR, EVENT_BOTH_ACTIVE)->took = MINUTE;
    assert_contains(draft_of(world, ALWAYS, NULL, masked), "store from 2026-01-01 06:00:00");

    world = world_new(ROLE_ACTIVE, ROLE_DOWN);
    world->snapshot.contested = YES;
    assert_contains(draft_of(world, ALWAYS, NULL, NULL), "Not counted yet");
}

#define ENTRY(id, rest)                                                                     \
    "{\"version\": 1, \"id\": \"" id "\", \"at\": \"2026-01-01T01:00:00Z\", \"operator\": " \
    "\"ops@jump\", \"action\": \"purge\", \"command\": \"purge q" id " --no-backup\"" rest "}\n"

static const char AUDIT[] = ENTRY("1", "") ENTRY("2", "") "{\"half\": \"Hush\n" ENTRY(
    "1", ", \"outcome\": \"done\", \"removed\": 12, \"later\": [\"Hush\"], "
         "\"plan\": [{\"label\": \"result\", \"text\": \"Hush\"}], "
         "\"steps\": [{\"id\": \"a\", \"command\": \"Hush\", \"notes\": [\"Hush\"]}], "
         "\"report\": [{\"label\": \"body\", \"text\": \"Hush\"}, "
         "{\"label\": \"result\", \"text\": \"Removed 12; password=Hush\"}]");

static void a_masked_audit_log_still_tells_what_was_done(void **state)
{
    (void)state;
    const char *masked = mask_audit_log(test_arena(), AUDIT, (Strings){0});
    assert_null(strstr(masked, "Hush"));
    const char *draft = draft_of(world_new(ROLE_ACTIVE, ROLE_DOWN), ALWAYS, masked, NULL);
    assert_contains(draft, "| purge q1 --no-backup | done: Removed 12");
    assert_contains(draft, "| purge q2 --no-backup | no outcome");
    assert_contains(draft, "q1 --no-backup removed 12 messages, with no backup");
    assert_contains(draft, "q2 --no-backup removed an unknown number of messages");
    assert_contains(draft, "1 unreadable line");
}

static void only_amqtops_own_names_are_backups(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Random random = {7};
    ListedBackup backup;
    for (int round = 0; round < 2000; round++) {
        WallTime at = START + (Millis)random_below(&random, 1 << 30) * SECOND;
        const char *stamp = output_timestamp(arena, at), *text = random_text(&random, arena, 5);
        const char *file =
            arena_printf(arena, "purge-%s-20010101T000000Z-1-%s-%d.jsonl", text, stamp, round);
        assert_true(backup_from_name(file, &backup));
        assert_int_equal(backup.made_at, at);
        const char *directory = arena_printf(arena, "repair-%s-%d", stamp, round);
        assert_true(backup_from_name(directory, &backup));
        assert_false(backup_from_name(arena_printf(arena, "%s.x%s", directory, text), &backup));
        assert_false(backup_from_name(arena_printf(arena, "x%s%s", text, directory), &backup));
        assert_false(backup_from_name(arena_printf(arena, "%s.json", directory), &backup));
    }
}

static void a_new_connection_stands_for_one_client_with_a_generated_id(void **state)
{
    (void)state;
    Client before[] = {{"ID:1", "tcp://10.0.0.1:1", .protocol = "stomp"},
                       {"ID:2", "tcp://10.0.0.1:2", .protocol = "stomp"},
                       {"ID:3", "tcp://10.0.0.1:3", .protocol = "stomp"},
                       {"billing", "tcp://10.0.0.2:4", .protocol = "stomp"}};
    Client now[] = {{"ID:3", "tcp://10.0.0.1:5", .protocol = "stomp"},
                    {"ID:7", "tcp://10.0.0.1:6", .protocol = "stomp"},
                    {"ID:8", "tcp://10.0.0.2:7", .protocol = "stomp"},
                    {"ID:9", "tcp://10.0.0.1:8", .protocol = "amqp"}};
    ClientReturn result =
        client_return_compare(test_arena(), &(ClientRoll){.clients = {before, .count = 4}},
                              &(ClientRoll){.clients = {now, .count = 4}});
    assert_int_equal(result.missing.count, 2);
    assert_string_equal(result.missing.items[0]->id, "ID:2");
    assert_string_equal(result.missing.items[1]->id, "billing");
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_polls_do_not_change_the_spans),
        cmocka_unit_test(what_is_not_known_is_not_claimed),
        cmocka_unit_test(a_split_brain_has_its_repair_or_is_not_counted),
        cmocka_unit_test(a_masked_audit_log_still_tells_what_was_done),
        cmocka_unit_test(only_amqtops_own_names_are_backups),
        cmocka_unit_test(a_new_connection_stands_for_one_client_with_a_generated_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

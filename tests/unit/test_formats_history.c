/* Opens a history and a bundle as release 0.2.0 wrote them, and compares every field. See
 * formats/README.md. Within a struct no two values are equal, so that swapped fields show. */
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/database.h"
#include "probes/history/history.h"
#include "probes/history/replay_cursor.h"
#include "probes/history/schema_tables.h"
#include "tests/unit/formats.h"
#include "tests/unit/random_record.h"

#define LIST(array)                     \
    {                                   \
        array, .count = COUNT_OF(array) \
    }
#define ONE(Type, ...)                      \
    {                                       \
        (Type[]){{__VA_ARGS__}}, .count = 1 \
    }
#define TEXTS(first, second)                        \
    {                                               \
        (const char *[]){first, second}, .count = 2 \
    }
#define TREND(rate, seconds)                                             \
    {                                                                    \
        (const TrendSample[]){{0, 1}, {rate, seconds}}, 2, 1 + (seconds) \
    }

/* clang-format off */
static const BrokerStats STATS = {
    .reading = {.asked = 101, .answered = 102}, .product = PRODUCT_CLASSIC,
    .mbean = "org.apache.activemq:type=Broker", .name = "prod-broker", .broker_id = "ID:mq-a-1",
    .version = "5.17.2", .slave = NO, .store_open = true, .jvm = "4211@mq-a", .jvm_pid = 103,
    .jvm_started_at = 104, .uptime_ms = 105, .transports = TEXTS("tcp://a:1", "ssl://a:2"),
    .connections = 106, .enqueued = 107, .dequeued = 108, .store_percent = 9, .memory_percent = 10,
    .temp_percent = 11, .store_limit = 112, .memory_limit = 113, .temp_limit = 114,
    .heap_used = 115, .heap_max = 116, .active_since = 117};

static Store STORES[] = {
    {.kind = STORE_FILTERED, .broker = 0, .directory = "queue#3a#2f#2forders", .path = "/mq/orders",
     .filter = "queue://orders", .label = "queue orders", .journal_files = 201, .used_bytes = 202,
     .apparent_bytes = 203, .index_bytes = 204, .measured_at = 205, .measured_by_broker = true,
     .growth = TREND(206, 2), .destinations = 207, .messages = 208}};

static DestinationRow DESTINATIONS[] = {
    {.broker = 0, .dlq = true, .store = STORES, .destination = &(const Destination){
        .kind = DESTINATION_QUEUE, .name = "orders\t\u6ce8\\", .mbean = {"destinationName=orders"},
        .depth = 301, .enqueued = 302, .dequeued = 303, .in_flight = 304, .expired = 305,
        .consumers = 306, .producers = 307, .memory_percent = 8, .paused = NO, .flow_control = YES,
        .dlq_flag = true, .in = TREND(309, 2), .out = TREND(310, 3), .growth = TREND(-1, 4),
        .stored_bytes = 311, .blocked_sends = 312, .duplicates = 313}},
    {.broker = 1, .store_ambiguous = true, .destination = &(const Destination){
        .kind = DESTINATION_TOPIC, .name = "prices", .depth = UNKNOWN, .dlq_name = true}},
    {.broker = 1, .destination = &(const Destination){
        .kind = DESTINATION_TOPIC, .name = "ActiveMQ.Advisory.Queue", .advisory = true}}};

static const Catalog CATALOG = {
    .destinations = LIST(DESTINATIONS), .stores = LIST(STORES), .both_brokers = true,
    .subscriptions = ONE(SubscriptionRow, .broker = 1, .subscription = &(const Subscription){
        .client_id = "billing", .name = "eu", .topic = "prices", .selector = "region = 'eu'",
        .online = NO, .pending = 401, .in_flight = 402, .enqueued = 403, .dequeued = 404,
        .dispatched = 405, .growth = TREND(406, 2)}),
    .destinations_state = {.known = true, .read_at = 411, .stale_at = 412, .note = "queues"},
    .subscriptions_state = {.known = false, .read_at = 413, .stale_at = 414, .note = "durables"},
    .stores_state = {.known = true, .read_at = 415, .stale_at = 416, .note = "stores"},
    .inventories = {
        &(const Inventory){
            .reading = {.asked = 421, .answered = 422}, .broker_id = "ID:mq-a-1",
            .stores = ONE(StoreBean, .path = "/mq/orders", .journal_files = 423, .bytes = 424),
            .transactions = ONE(XaTransaction, .xid = "XID:1", .recovered = true),
            .collisions = ONE(NameCollision, .hidden = "a:b", .shared_name = "a_b"),
            .has_destinations = true, .has_stores = true, .caveat = "one queue is hidden",
            .hidden_queues = 425, .gc_ms = 426, .hidden_counted_at = 427, .in = TREND(428, 2),
            .out = TREND(429, 3)},
        &(const Inventory){
            .broker_id = "ID:mq-b-1", .has_destinations = true, .has_subscriptions = true}}};

static const Review REVIEW = {
    .connections_closed = UNKNOWN,
    .at = 1772442760000, .compared_with = 501, .broker_id = "ID:mq-a-1", .subscriptions_at = 502,
    .findings = ONE(Finding, .id = "dlq-not-empty", .subject = "DLQ", .severity = SEVERITY_CRITICAL,
        .summary = "DLQ has 3", .evidence = TEXTS("depth 3", "no consumer"), .cause = "poison",
        .advice = {"Browse it.\nRetry it."}, .measure = 3.5, .change = CHANGE_WORSE,
        .muted_because = "ticket 7", .muted_until = 503),
    .gone = ONE(Finding, .id = "no-standby", .subject = "mq-b", .severity = SEVERITY_WARNING,
        .summary = "mq-b was down", .change = CHANGE_GONE),
    .unchecked = ONE(Finding, .id = "clock-skew", .subject = "", .severity = SEVERITY_INFO,
        .summary = "3s apart", .change = CHANGE_SAME),
    .checks = ONE(CheckResult, .id = "clock-skew", .outcome = OUTCOME_NOT_CHECKED, .gap = "no SSH",
        .lacks_access = true),
    .subscriptions = ONE(Idleness, .client_id = "billing", .name = "eu", .offline_since = 504,
        .unacked_since = 505, .dequeued = 506, .pending = 507, .dispatched = 508, .orphaned = YES)};

static const Recovery RECOVERY = {
    .state = RECOVERY_STALLED, .phase = "replaying the journal", .store = "queue orders",
    .store_number = 601, .stores = 602, .percent = 60.25, .bytes_done = 603, .bytes_total = 604,
    .rate = TREND(605, 2), .eta = 606, .elapsed = 607, .evidence = TEXTS("db-7.log", "idle")};

static const Diagnosis DIAGNOSIS = {
    .cause = "oom-killer", .summary = "was killed", .quote = "Killed process 77", .at = 611,
    .attempts = 612, .crash_loop = true,
    .recovery_options = ONE(RecoveryOption, .title = "rebuild the index", .loss = "time",
        .instructions = "amqtop rebuild-index")};

static const Snapshot SNAPSHOT = {
    .pair = "prod", .at = 701, .wall_at = 1772442760000, .verdict = VERDICT_SPLIT_BRAIN,
    .reason = "both write", .contested = YES, .settled = true, .catalog = &CATALOG,
    .review = &REVIEW, .lock = {.known = true, .inferred = false, .acquired_at = 702},
    .timeline = &(const Timeline){
        .hosts = {{.covered_since = 703, .skew = -704, .note = "log of mq-a"},
                  {.covered_since = 705, .skew = 706, .note = "log of mq-b"}},
        .comparable = true},
    .markers = {
        .known = true,
        .repaired_at = UNKNOWN, /* 0.2.0 did not store it */
        .procedures = ONE(ProcedureMarker, .name = "failover", .command = "failover --timeout 9",
            .rollback = "failover --rollback", .by = "ann@laptop", .started_at = 711,
            .updated_at = 712, .step = 2, .steps = 6, .title = "Stop mq-a", .problem = "timed out",
            .running = true),
        .holds = ONE(HoldMarker, .broker = "mq-b", .by = "bob@desk", .reason = "stop mq-b --hold",
            .since = 713, .method = "systemctl mask activemq", .survives_reboot = YES),
        .contested = &(const ContestedMarker){
            .by = "eve@home", .since = 714, .survivor = "mq-a", .loser = "mq-b"}},
    .brokers = {
        {.name = "mq-a", .role = ROLE_ACTIVE, .why = "mq-a serves", .pid = 801,
         .has_store_open = true, .clients = 802, .stats = &STATS,
         .evidence = {[EVIDENCE_SSH] = {"of ssh", TONE_UNKNOWN},
                      [EVIDENCE_PROCESS] = {"of the process", TONE_PLAIN},
                      [EVIDENCE_LOCK] = {"of the lock", TONE_CRITICAL},
                      [EVIDENCE_PORT] = {"of the port", TONE_GOOD},
                      [EVIDENCE_JOLOKIA] = {"of Jolokia", TONE_WARNING},
                      [EVIDENCE_STORE] = {"of the store", TONE_GOOD},
                      [EVIDENCE_LOG] = {"of the log", TONE_PLAIN},
                      [EVIDENCE_SHELL] = {NULL, TONE_UNKNOWN},
                      [EVIDENCE_UNIT] = {NULL, TONE_UNKNOWN}}, /* 0.2.0 stored neither */
         .paths = {.base = "/opt/mq", .config = "/opt/mq/conf/activemq.xml", .store = "/mq",
                   .log = "/var/log/mq.log", .start = "systemctl start activemq",
                   .origin = "the process"},
         .filesystem = {.type = "nfs4", .source = "filer:/export", .point = "/mq",
                        .options = "rw,hard", .total_bytes = 803, .free_bytes = 804},
         .io = {.source = "nfs filer:/export", .read_ms = 1.5, .write_ms = 2.5,
                .read_rate = TREND(805, 2), .write_rate = TREND(806, 3)}},
        {.name = "mq-b", .role = ROLE_RECOVERING, .why = "mq-b replays", .pid = UNKNOWN,
         .owns_lock = true, .recovery = &RECOVERY, .diagnosis = &DIAGNOSIS,
         .evidence = {[EVIDENCE_SHELL] = {NULL, TONE_UNKNOWN},
                      [EVIDENCE_UNIT] = {NULL, TONE_UNKNOWN}}}}}; /* 0.2.0 stored neither */

static Event EVENTS[] = {
    /* From the snapshot's timeline. */
    {.at = 1772442700000, .kind = EVENT_REPLAY_PROGRESS, .source = FROM_LOG, .broker = 1,
     .text = "replayed 903", .cause = "Caused by: EOF", .file = 901, .offset = 902, .count = 903,
     .took = 904},
    {1772442710000, EVENT_NFS_ERROR, FROM_KERNEL, 0, "server not responding", NULL,
     UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
    {1772442720000, EVENT_STORE_DUPLICATES, FROM_LOG, 0, "duplicate from store", NULL,
     UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
    /* Added by the history. */
    {1772442760000, EVENT_ROLE, FROM_AMQTOP, 0, "active: mq-a serves", NULL,
     UNKNOWN, UNKNOWN, ROLE_ACTIVE, UNKNOWN},
    {1772442760000, EVENT_ROLE, FROM_AMQTOP, 1, "recovering: mq-b replays", NULL,
     UNKNOWN, UNKNOWN, ROLE_RECOVERING, UNKNOWN},
    {1772442760000, EVENT_VERDICT, FROM_AMQTOP, WHOLE_PAIR, "split-brain: both write", NULL,
     UNKNOWN, UNKNOWN, VERDICT_SPLIT_BRAIN, UNKNOWN},
    {1772442760000, EVENT_FINDING, FROM_AMQTOP, WHOLE_PAIR,
     "dlq-not-empty came as critical: DLQ has 3", NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
/* clang-format on */

static char *snapshot_text(const Snapshot *snapshot)
{
    return record_text(test_arena(), snapshot_encode(test_arena(), snapshot, NULL));
}

static char *review_text(const Review *review)
{
    return record_text(test_arena(), record_encode(test_arena(), &REVIEW_SCHEMA, review));
}

/* Two snapshots are compared through today's schema, which would overlook a field that the schema
 * has lost. So every line that 0.2.0 stored must also be a line of the expected snapshot. */
static void assert_no_field_is_lost(const char *path)
{
    Strings expected = str_split(test_arena(), snapshot_text(&SNAPSHOT), "\n");
    Database db;
    assert_true(db_open_to_read(&db, path));
    Strings stored = {0};
    for (Query row = db_query(&db, "SELECT body FROM records", NULL, 0); query_next(&row);)
        stored = str_split(test_arena(), record_text(test_arena(), query_bytes(&row, 0)), "\n");
    db_close(&db);
    assert_true(stored.count > 300);
    FOR_EACH (const char *, line, stored)
        if (!strings_contain(expected, *line))
            fail_msg("lost: %s", *line);
}

static ReplayCursor *assert_replays(const char *path)
{
    assert_no_field_is_lost(path);
    ReplayCursor *cursor = replay_cursor_open(path, &(Error){0});
    assert_non_null(cursor);
    ReplayFrames frames = replay_cursor_frames(cursor);
    assert_int_equal(frames.count, 1);
    assert_int_equal(frames.items[0].at, 1772442760000);
    assert_int_equal(frames.items[0].verdict, VERDICT_SPLIT_BRAIN);
    assert_true(frames.items[0].changed);
    const Snapshot *snapshot = replay_cursor_snapshot(cursor, frames.items[0]);
    assert_string_equal(snapshot_text(snapshot), snapshot_text(&SNAPSHOT));
    assert_true(events_equal(snapshot->timeline->events, (Events)LIST(EVENTS)));
    shared_release(snapshot);
    return cursor;
}

static void a_bundle_replays(void **state)
{
    (void)state;
    ReplayCursor *cursor = assert_replays(FORMATS "/prod.amqtop");
    assert_string_equal(str_join(test_arena(), replay_cursor_text_names(cursor), " "),
                        "missing mq-a/log settings");
    assert_string_equal(replay_cursor_text(cursor, "mq-a/log"), "INFO | started\n");
    assert_string_equal(replay_cursor_text(cursor, "missing"), "mq-b/log: no SSH");
    assert_contains(replay_cursor_text(cursor, "settings"), "[broker mq-a]\nssh = ops@mq-a\n");
    replay_cursor_close(cursor);
}

static void a_history_replays(void **state)
{
    (void)state;
    replay_cursor_close(assert_replays(formats_install("history.db")));
}

static void a_history_is_continued(void **state)
{
    (void)state;
    formats_install("history.db");
    History *history = history_open(&FORMATS_PAIR, SNAPSHOT.wall_at + HOUR);
    const RecentHistory *recent = history_recent(history, SNAPSHOT.wall_at + HOUR);
    assert_null(recent->problem);
    assert_int_equal(recent->covered_since, 1772442760000);
    assert_int_equal(recent->earlier.count, 1);
    assert_int_equal(recent->earlier.items[0]->catalog->stores.items[0].used_bytes, 202);
    assert_string_equal(review_text(recent->last_review), review_text(&REVIEW));
    Review idleness = {.at = 1772442760000,
                       .connections_closed = UNKNOWN,
                       .compared_with = UNKNOWN,
                       .subscriptions = REVIEW.subscriptions,
                       .broker_id = "ID:mq-a-1",
                       .subscriptions_at = 502};
    assert_string_equal(review_text(recent->last_poll), review_text(&idleness));

    /* The stored roles and open findings are recognised, so the same state adds no event. */
    history_save_roles(history, &SNAPSHOT);
    history_save_review(history, &SNAPSHOT, false);
    recent = history_recent(history, SNAPSHOT.wall_at + HOUR);
    assert_true(events_equal(recent->events, (Events)LIST(EVENTS)));
    history_close(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bundle_replays),
        cmocka_unit_test(a_history_replays),
        cmocka_unit_test(a_history_is_continued),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}

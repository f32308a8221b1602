/* The history file, on a simulated clock. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/history/db_fallback.h"
#include "probes/history/history.h"
#include "probes/history/retention.h"
#include "tests/unit/sample_pair.h"
#include "tests/unit/unit.h"

static const WallTime START = 1772460000000;

static PairConfig pair;
static char directory[64];
static const char *path;

static int make_directory(void **state)
{
    (void)state;
    pair = (PairConfig){"prod", .brokers = {{.name = "mq-a"}, {.name = "mq-b"}},
                        .thresholds = DEFAULT_THRESHOLDS};
    snprintf(directory, sizeof directory, "/tmp/amqtop-history-XXXXXX");
    setenv("XDG_STATE_HOME", mkdtemp(directory), 1);
    path = history_path(test_arena(), pair.name, &(Error){0});
    return 0;
}

static int remove_directory(void **state)
{
    (void)state;
    const char *const names[] = {"/amqtop/prod/history.db", "/amqtop/prod/history.db.damaged",
                                 "/amqtop/prod/history.db.damaged-wal", "/amqtop/prod", "/amqtop"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        remove(arena_printf(test_arena(), "%s%s", directory, names[i]));
    return remove(directory);
}

typedef struct {
    Millis after;
    bool b_down, reviewing, lacks_access;
    const char *finding; /* the subject of a finding, or NULL */
    Severity severity;
    Events logged;
} Poll;

static const Review *review_of(Poll poll)
{
    Review *review = SHARED_NEW(Review);
    review->at = START + poll.after;
    *ARRAY_PUSH(shared_arena(review), review->checks) =
        (CheckResult){"dlq-not-empty", .gap = poll.lacks_access ? "no Jolokia" : NULL};
    if (poll.finding)
        *ARRAY_PUSH(shared_arena(review), review->findings) =
            (Finding){"dlq-not-empty", poll.finding, poll.severity, "it has 3", .measure = NAN};
    return review;
}

static const RecentHistory *save_poll(History *history, Poll poll)
{
    static const Inventory INVENTORY = {.broker_id = "ID:mq-a-1"};
    Catalog *catalog = sample_busy_catalog();
    catalog->inventories[0] = &INVENTORY;
    Snapshot *snapshot = sample_snapshot(catalog);
    Timeline *timeline = SHARED_NEW(Timeline);
    timeline->events = poll.logged;
    snapshot->wall_at = START + poll.after;
    snapshot->brokers[0].why = snapshot->brokers[1].why = "so it seems";
    snapshot->brokers[1].role = poll.b_down ? ROLE_DOWN : ROLE_STANDBY;
    snapshot->timeline = shared_adopt(snapshot, timeline);
    snapshot->review = shared_adopt(snapshot, review_of(poll));
    history_save_roles(history, snapshot);
    history_save_timeline(history, snapshot);
    history_save_review(history, snapshot, poll.reviewing);
    history_save_snapshot(history, snapshot);
    shared_release(snapshot);
    return history_recent(history, START + poll.after);
}

static Number sql(const char *statement)
{
    Database db;
    assert_true(db_open_to_write(&db, path));
    Number result = db_run(&db, statement);
    assert_string_equal(db.error.text, "");
    db_close(&db);
    return result;
}

static const char *event_texts(const RecentHistory *recent, EventKind kind)
{
    Buf text = {0};
    FOR_EACH (const Event, event, recent->events)
        if (event->kind == kind)
            buf_printf(&text, "%.*s; ", (int)strcspn(event->text, ":"), event->text);
    return buf_finish(&text, test_arena());
}

static void two_runs_report_a_change_once(void **state)
{
    (void)state;
    History *one = history_open(&pair, START), *other = history_open(&pair, START);
    for (int i = 0; i < 8; i++)
        save_poll(i % 2 ? one : other, (Poll){i * 100, .b_down = i / 2 == 1});
    assert_string_equal(event_texts(history_recent(one, START), EVENT_ROLE),
                        "active; standby; down, was standby; standby, was down; ");
    assert_int_equal(sql("SELECT count(*) FROM records"), 3);
    history_close(one);
    history_close(other);
}

static void runs_that_disagree_do_not_fill_it(void **state)
{
    (void)state;
    History *one = history_open(&pair, START), *other = history_open(&pair, START);
    for (int i = 0; i < 20; i++)
        save_poll(i % 2 ? one : other,
                  (Poll){i * SECOND, .b_down = i % 2, .finding = i % 2 ? "DLQ" : NULL});
    assert_int_equal(history_recent(one, START)->events.count, 5);
    history_close(one);
    history_close(other);
}

static void a_finding_is_gone_only_if_its_check_ran(void **state)
{
    (void)state;
    History *history = history_open(&pair, START);
    save_poll(history, (Poll){1, .finding = "DLQ", .reviewing = true});
    save_poll(history, (Poll){2, .lacks_access = true});
    save_poll(history, (Poll){3, .finding = "DLQ"});
    save_poll(history, (Poll){4, .finding = "DLQ", .severity = SEVERITY_WARNING});
    save_poll(history, (Poll){5, .lacks_access = true});
    const RecentHistory *recent = save_poll(history, (Poll){.after = 6});
    assert_string_equal(event_texts(recent, EVENT_FINDING),
                        "dlq-not-empty came as info; dlq-not-empty is now warning; "
                        "dlq-not-empty is gone; ");
    assert_int_equal(recent->last_review->at, START + 1);
    assert_int_equal(recent->last_poll->at, START + 6);
    history_close(history);
}

static void logged_events_are_kept_once_and_give_recoveries(void **state)
{
    (void)state;
    Event log[] = {event_new(EVENT_REPLAY_ENDED, FROM_LOG, 1, START - 9, "replayed one"),
                   event_new(EVENT_REPLAY_ENDED, FROM_LOG, 1, START - 8, "replayed another"),
                   event_new(EVENT_STARTED, FROM_LOG, 1, START - 7, "started"),
                   event_new(EVENT_BOTH_ACTIVE, FROM_LOG, WHOLE_PAIR, START - 7, "both")};
    log[0].took = log[1].took = 2 * SECOND;
    History *history = history_open(&pair, START);
    save_poll(history, (Poll){.logged = {log, COUNT_OF(log)}});
    for (size_t i = 0; i < COUNT_OF(log); i++)
        log[i].at += 40;
    log[3].took = MINUTE;
    const RecentHistory *recent =
        save_poll(history, (Poll){SECOND, .logged = {log, COUNT_OF(log)}});
    assert_string_equal(event_texts(recent, EVENT_STARTED), "started; ");
    assert_int_equal(sql("SELECT sum(took) FROM events WHERE kind = 'both-active'"), MINUTE);
    assert_int_equal(recent->recoveries.count, 1);
    assert_int_equal(recent->recoveries.items[0].took, 4 * SECOND);
    assert_int_equal(recent->recoveries.items[0].bytes, 70 << 20);
    history_close(history);

    pair.brokers[0].name = "mq-b";
    pair.brokers[1].name = "mq-a";
    history = history_open(&pair, START);
    assert_int_equal(history_recent(history, START)->events.items[0].broker, 0);
    history_close(history);
}

static void trends_get_the_oldest_and_the_youngest_that_is_old_enough(void **state)
{
    (void)state;
    History *history = history_open(&pair, START);
    const RecentHistory *recent = NULL;
    for (Millis after = 0; after <= 30 * MINUTE; after += 20 * SECOND)
        recent = save_poll(history, (Poll){.after = after});
    assert_int_equal(sql("SELECT count(*) FROM records"), 31);
    assert_int_equal(recent->earlier.count, 2);
    assert_int_equal(recent->earlier.items[0]->wall_at, START);
    assert_int_equal(recent->earlier.items[1]->wall_at, START + 20 * MINUTE);
    assert_int_equal(recent->earlier.items[1]->catalog->destinations.items[2].destination->depth,
                     81204);
    assert_null(recent->earlier.items[1]->catalog->inventories[0]->caveat);

    /* The oldest had its destinations while it was also the youngest. */
    const Catalog *oldest = recent->earlier.items[0]->catalog;
    assert_true(oldest->stores.count && !oldest->destinations.count);
    assert_contains(oldest->inventories[0]->caveat, "not loaded");
    history_close(history);
}

static void history_falls_back_to_memory_and_returns_to_the_file(void **state)
{
    (void)state;
    assert_int_equal(mkdir(path, S_IRWXU), 0);
    History *history = history_open(&pair, START);
    save_poll(history, (Poll){0});
    save_poll(history, (Poll){MINUTE, .b_down = true});
    const RecentHistory *recent = save_poll(history, (Poll){12 * MINUTE, .b_down = true});
    assert_contains(recent->problem, "history is not being saved");
    assert_int_equal(recent->earlier.count, 2);

    assert_int_equal(remove(path), 0);
    assert_null(history_recent(history, START + 14 * MINUTE)->problem);
    assert_int_equal(sql("SELECT count(*) FROM events WHERE state = 'down'"), 1);
    history_close(history);
}

static void a_damaged_file_is_kept_aside(void **state)
{
    (void)state;
    assert_true(state_write(path, "this is no database, and never was one", &(Error){0}));
    History *history = history_open(&pair, START);
    assert_contains(save_poll(history, (Poll){0})->problem, "history.db.damaged");
    assert_contains(state_read(test_arena(), arena_printf(test_arena(), "%s.damaged", path), 99),
                    "never was");
    assert_int_equal(sql("SELECT count(*) FROM records"), 1);
    history_close(history);
}

/* The child ends without closing the file, as a run that is killed does. */
static void run_and_die(const char *script)
{
    pid_t child = fork();
    sqlite3 *handle;
    if (!child)
        _exit(sqlite3_open(path, &handle) || sqlite3_exec(handle, script, NULL, NULL, NULL));
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static bool has_side_file(const char *suffix)
{
    return access(arena_printf(test_arena(), "%s%s", path, suffix), F_OK) == 0;
}

static Number count_by_reading(const char *file)
{
    Database db;
    assert_true(db_open_to_read(&db, file));
    Number count = db_run(&db, "SELECT count(*) FROM events WHERE kind = 'action'");
    db_close(&db);
    return count;
}

static const char WRITE_AHEAD_LOG[] =
    "PRAGMA journal_mode = WAL; INSERT INTO events (at, kind, source, text)"
    " VALUES (1, 'action', 'amqtop', 'only in the log')";

static void a_write_ahead_log_is_merged_and_not_used_again(void **state)
{
    (void)state;
    assert_int_equal(sql("SELECT count(*) FROM events"), 0);
    run_and_die(WRITE_AHEAD_LOG);
    assert_true(has_side_file("-wal"));
    assert_int_equal(count_by_reading(path), 1);

    History *history = history_open(&pair, START);
    const RecentHistory *recent = save_poll(history, (Poll){0});
    assert_null(recent->problem);
    assert_string_equal(event_texts(recent, EVENT_ACTION), "only in the log; ");
    assert_false(has_side_file("-wal") || has_side_file("-shm"));
    history_close(history);
}

static void a_write_that_was_killed_is_undone_for_a_reader(void **state)
{
    (void)state;
    sql("INSERT INTO events (at, kind, text) VALUES (1, 'action', 'kept')");
    run_and_die("PRAGMA cache_size = 1; BEGIN; DELETE FROM events;"
                " INSERT INTO texts VALUES ('a', zeroblob(1000000))");
    assert_true(has_side_file("-journal"));
    assert_int_equal(count_by_reading(path), 1);
}

static const char *path_on_nfs(const char *options)
{
    Arena *arena = test_arena();
    struct stat status;
    assert_int_equal(stat(directory, &status), 0);
    const char *mounts = arena_printf(arena, "%s/mountinfo", directory);
    const char *lines = arena_printf(arena,
                                     "40 1 0:999 / /other rw - nfs f:/o rw,local_lock=all\n"
                                     "41 1 %u:%u / /home rw shared:1 - nfs f:/home rw,%s\n",
                                     major(status.st_dev), minor(status.st_dev), options);
    assert_true(state_write(mounts, lines, &(Error){0}));
    const char *chosen = history_path_by_mounts(arena, pair.name, mounts, &(Error){0});
    remove(mounts);
    return chosen;
}

static void without_shared_locks_a_machine_has_its_own_copy(void **state)
{
    (void)state;
    assert_int_equal(sql("SELECT count(*) FROM events"), 0);
    run_and_die(WRITE_AHEAD_LOG);
    assert_string_equal(path_on_nfs("vers=3,local_lock=none"), path);
    const char *own = path_on_nfs("vers=3,nolock,local_lock=all");
    assert_string_not_equal(own, path);
    sql("DELETE FROM events");
    assert_string_equal(path_on_nfs("vers=4.2,local_lock=posix"), own);
    assert_int_equal(count_by_reading(own), 1);
    struct stat status;
    assert_true(stat(own, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)));
    remove(own);
}

static void a_flood_of_one_kind_spares_the_others(void **state)
{
    (void)state;
    Events events = {0};
    for (Number i = 0; i < MAX_EVENTS + 250; i++)
        *ARRAY_PUSH(test_arena(), events) =
            event_new(i ? EVENT_ROLE : EVENT_BOTH_ACTIVE, FROM_AMQTOP, 0, START + i, "text");
    FOR_EACH (Event, event, events)
        event->count = ROLE_DOWN;
    Database db;
    db_open_to_write(&db, NULL);
    events_add(&db, broker_names_of(&pair), events);
    Events kept = events_read(&db, test_arena(), broker_names_of(&pair), INT64_MAX);
    assert_int_equal(db_run(&db, "SELECT count(*) FROM events"), MAX_EVENTS);
    assert_int_equal(kept.items[0].kind, EVENT_BOTH_ACTIVE);
    assert_int_equal(kept.items[MAX_EVENTS - 1].at, START + MAX_EVENTS + 249);
    db_close(&db);
}

/* Adds a record every `step` until `end`, checking the budget each time. */
static WallTime simulate(RecordInfos *entries, WallTime now, WallTime end, Millis step,
                         RecordInfo like)
{
    for (; now < end; now += step) {
        entries->items[entries->count++] = (RecordInfo){now, now, like.size, like.changed};
        while (known(retention_next_to_delete(entries, now, RECORDS_BUDGET))) {
        }
        assert_true((Number)entries->count * (like.size + RECORD_OVERHEAD) <= RECORDS_BUDGET);
    }
    return now;
}

static void assert_gaps_within(RecordInfos entries, WallTime now, Millis from_age, Number share)
{
    for (size_t i = 1; i < entries.count && now - entries.items[i].at > from_age; i++)
        assert_true(entries.items[i].at - entries.items[i - 1].at <=
                    (now - entries.items[i - 1].at) / share);
}

static void records_thin_with_age_and_outlast_flapping(void **state)
{
    (void)state;
    RecordInfos entries = {arena_alloc(test_arena(), MAX_RECORDS + 1, sizeof(RecordInfo)),
                           .count = 0};
    RecordInfo calm = {.size = 1 << 20}, flap = {.size = 1 << 20, .changed = true};
    WallTime now = simulate(&entries, 0, 500LL * DAY, 6 * HOUR, calm);
    now = simulate(&entries, now, now + 7 * DAY, MINUTE, calm);
    assert_in_range(now - entries.items[0].at, 300LL * DAY, 401LL * DAY);
    assert_gaps_within(entries, now, HOUR, 3);
    now = simulate(&entries, now, now + 2 * HOUR, SECOND, flap);
    assert_true(now - entries.items[0].at > 300LL * DAY);
    assert_gaps_within(entries, now, HOUR, 2);
}

static void small_records_all_stay_for_hours_and_changes_for_ever(void **state)
{
    (void)state;
    RecordInfos entries = {arena_alloc(test_arena(), MAX_RECORDS + 1, sizeof(RecordInfo)),
                           .count = 0};
    WallTime now =
        simulate(&entries, 0, 5 * SECOND, SECOND, (RecordInfo){.size = 9, .changed = true});
    now = simulate(&entries, now, 2 * DAY, MINUTE, (RecordInfo){.size = 9});
    assert_int_equal(entries.items[4].at, 4 * SECOND);
    assert_int_equal(entries.items[entries.count - 200].at, now - 200 * MINUTE);
    assert_in_range(entries.count, 500, 1000);
}

static void the_file_keeps_to_its_budget(void **state)
{
    (void)state;
    enum { BUDGET = 2 << 20, SIZE = 100000 };
    Database db;
    db_open_to_write(&db, path);
    Snapshot *snapshot = sample_snapshot(sample_catalog());
    ByteSpan body = {arena_alloc(test_arena(), SIZE, 1), SIZE};
    for (int i = 0; i < 200; i++) {
        snapshot->wall_at += SECOND;
        snapshot->verdict = i % 2 ? VERDICT_HEALTHY : VERDICT_NO_ACTIVE;
        db_begin(&db);
        records_add(&db, snapshot, body);
        records_apply_retention(&db, snapshot->wall_at, BUDGET);
        assert_true(db_commit(&db));
    }
    assert_in_range(db_run(&db, "PRAGMA page_count") * 4096, BUDGET / 2, BUDGET + 2 * SIZE);
    shared_release(snapshot);
    db_close(&db);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(two_runs_report_a_change_once),
        IN_DIRECTORY(runs_that_disagree_do_not_fill_it),
        IN_DIRECTORY(a_finding_is_gone_only_if_its_check_ran),
        IN_DIRECTORY(logged_events_are_kept_once_and_give_recoveries),
        IN_DIRECTORY(trends_get_the_oldest_and_the_youngest_that_is_old_enough),
        IN_DIRECTORY(history_falls_back_to_memory_and_returns_to_the_file),
        IN_DIRECTORY(a_damaged_file_is_kept_aside),
        IN_DIRECTORY(a_write_ahead_log_is_merged_and_not_used_again),
        IN_DIRECTORY(a_write_that_was_killed_is_undone_for_a_reader),
        IN_DIRECTORY(without_shared_locks_a_machine_has_its_own_copy),
        IN_DIRECTORY(a_flood_of_one_kind_spares_the_others),
        IN_DIRECTORY(the_file_keeps_to_its_budget),
        cmocka_unit_test(records_thin_with_age_and_outlast_flapping),
        cmocka_unit_test(small_records_all_stay_for_hours_and_changes_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

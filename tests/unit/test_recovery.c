#include "tests/unit/unit.h"

#include <inttypes.h>
#include <math.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/host/activity.h"
#include "probes/host/processes.h"
#include "probes/host/store_listing.h"
#include "tests/unit/pair_fixture.h"

enum { MIB = 1 << 20, BEGAN_AGO = 10 * SECOND };

#define assert_near(a, b) assert_float_equal((float)(a), (float)(b), 0.01F)

/* mq-a is opening the store. The test supplies its log, journal files and open files. */
typedef struct {
    Fixture *pair;
    HostEvents log;
    Millis now;
} Stage;

static void sample_both(Stage *stage, Looks looks)
{
    fixture_sample(stage->pair, 0, looks, stage->now, stage->now);
    fixture_sample(stage->pair, 1, LOOKS_STANDBY, stage->now, stage->now);
    stage->pair->logs[0]->events = &stage->log;
}

static Stage *stage_new(Looks looks)
{
    Stage *stage = ARENA_NEW(test_arena(), Stage);
    *stage = (Stage){fixture_healthy(), .now = FIXTURE_START};
    sample_both(stage, looks);
    return stage;
}

static const Snapshot *judge(Stage *stage)
{
    return fixture_judge(stage->pair, stage->now);
}

static Event *logs(Stage *stage, Millis ago, EventKind kind, const char *text)
{
    bool kernel = kind == EVENT_OOM_KILL || kind == EVENT_CGROUP_OOM_KILL;
    Event *event = ARRAY_PUSH(test_arena(), stage->log.events);
    *event = event_new(kind, kernel ? FROM_KERNEL : FROM_LOG, 0, FIXTURE_WALL - ago, text);
    return event;
}

static void logs_place(Stage *stage, Millis ago, EventKind kind, Location at)
{
    Event *event = logs(stage, ago, kind, "@");
    event->file = at.file;
    event->offset = at.offset;
}

/* Each line of `listing` is "file BYTES PATH". */
static void has_journals(Stage *stage, const char *listing)
{
    Journals *journals = SHARED_NEW(Journals);
    journals->reading = (Reading){stage->now, stage->now, {0}};
    Buf output = {0};
    buf_add_text(&output, "directory\n");
    char *lines = arena_strdup(test_arena(), listing);
    for (char *line; (line = strsep(&lines, "\n")) && *take_word(&line);) {
        const char *bytes = take_word(&line);
        buf_printf(&output, "file 1 %s %s 0 0 %s\n", bytes, bytes, line);
    }
    journals_parse(journals, ARGUMENTS("/"), buf_finish(&output, test_arena()));
    stage->pair->observed[0].journals = shared_keep(stage->pair->ids[0], journals);
    shared_release(journals);
}

/* A poll, `after` the last. `counters` and `files` are as the script prints them. */
static void polls(Stage *stage, Millis after, const char *counters, const char *files)
{
    const ProcessTable *before = shared_retain(stage->pair->tables[0]);
    stage->now += after;
    sample_both(stage, LOOKS_RECOVERING);
    ProcessTable *table = stage->pair->tables[0];
    const ActivitySample *sample = activity_parse(arena_printf(
        test_arena(), "uptime %" PRId64 "\n%s%s", stage->now / SECOND, counters, files));
    if (before->activity.samples.count) {
        activity_continue(table, sample, &before->activity);
    } else {
        *ARRAY_PUSH(shared_arena(table), table->activity.samples) = shared_keep(table, sample);
        table->activity.idle_since = sample->counters;
    }
    shared_release(sample);
    shared_release(before);
}

static const char *spent(Number ticks, Number bytes)
{
    return arena_printf(test_arena(),
                        "stat S 1 1 1 0 -1 0 0 0 0 0 %" PRId64 " 0\nread %" PRId64 "\n", ticks,
                        bytes);
}

static const char *is_at(Number file, Number offset)
{
    return arena_printf(test_arena(),
                        "open 56 0 /mnt/kahadb/db.data\nopen 55 %" PRId64 " /mnt/kahadb/db-%" PRId64
                        ".log\n",
                        offset, file);
}

/* 100 MiB, with gaps and a last file that is partly filled. */
#define FILES                                                                   \
    "file 31457280 /mnt/kahadb/db-10.log\nfile 31457280 /mnt/kahadb/db-2.log\n" \
    "file 31457280 /mnt/kahadb/db-9.log\nfile 10485760 /mnt/kahadb/db-40.log\n" \
    "file 8192 /mnt/kahadb/db.data\nfile 999999 /mnt/kahadb/txStore/db-1.log\n"

static Stage *replaying_from(Location start)
{
    Stage *stage = stage_new(LOOKS_RECOVERING);
    has_journals(stage, FILES);
    logs(stage, MINUTE, EVENT_BOOT, "Using");
    logs_place(stage, BEGAN_AGO, EVENT_REPLAY_BEGAN, start);
    return stage;
}

static const Recovery *recovery_of(Stage *stage)
{
    const Recovery *recovery = judge(stage)->brokers[0].recovery;
    assert_non_null(recovery);
    return recovery;
}

static void one_poll_gives_a_percentage_and_an_eta(void **state)
{
    (void)state;
    Stage *stage = replaying_from((Location){2, 28});
    polls(stage, 0, spent(1, 1), is_at(9, 10 * MIB));
    assert_near(recovery_of(stage)->percent, 40);
    assert_in_range(recovery_of(stage)->eta, 14900, 15100);
    assert_int_equal(recovery_of(stage)->stores, 1);
    assert_contains(judge(stage)->reason, "mq-a is at 39%, 15s left");
    fixture_free(stage->pair);
}

static void a_replay_may_start_in_the_middle(void **state)
{
    (void)state;
    Stage *stage = replaying_from((Location){10, 20 * MIB});
    polls(stage, 0, spent(1, 1), is_at(40, 5 * MIB));
    assert_near(recovery_of(stage)->percent, 75);
    fixture_free(stage->pair);
}

static void the_log_alone_gives_what_it_can(void **state)
{
    (void)state;
    Stage *stage = replaying_from((Location){2, 28});
    logs_place(stage, 4 * SECOND, EVENT_REPLAY_PROGRESS, (Location){10, 0});
    stage->pair->tables[0]->processes.items[0].files_visible = false;
    const Recovery *recovery = recovery_of(stage);
    assert_near(recovery->percent, 60);
    assert_in_range(recovery->eta, 0, 100); /* 4 s more at that rate, and 4 s have passed */
    assert_contains(recovery->evidence.items[recovery->evidence.count - 1], "sudo = yes");
    fixture_free(stage->pair);
}

static void a_store_that_keeps_its_index_does_not_count(void **state)
{
    (void)state;
    Stage *stage = stage_new(LOOKS_RECOVERING);
    has_journals(stage,
                 "file 9000000 /k/a/db-1.log\nfile 1 /k/a/db.data\nfile 4000000 /k/b/db-1.log\n"
                 "file 9000000 /k/c/db-1.log\nfile 1 /k/c/db.data\nfile 4000000 /k/d/db-1.log\n");
    logs(stage, MINUTE, EVENT_BOOT, "Using");
    logs(stage, MINUTE, EVENT_OPENING, "KahaDB is version 7");
    logs_place(stage, BEGAN_AGO, EVENT_REPLAY_BEGAN, (Location){1, 28});
    polls(stage, 0, spent(1, 1),
          "open 60 0 /k/a/db.data\nopen 61 8999000 /k/a/db-1.log\n"
          "open 50 0 /k/b/db.data\nopen 51 2000000 /k/b/db-1.log\n");
    assert_near(recovery_of(stage)->percent, 25);
    assert_int_equal(recovery_of(stage)->store_number, 2);
    assert_int_equal(recovery_of(stage)->stores, 4);
    fixture_free(stage->pair);
}

static void a_check_of_the_journal_is_told_from_a_replay(void **state)
{
    (void)state;
    Stage *stage = stage_new(LOOKS_RECOVERING);
    has_journals(stage, FILES);
    polls(stage, 0, spent(1, 1), "open 55 9000000 /mnt/kahadb/db-40.log\n");
    assert_true(isnan(recovery_of(stage)->percent));
    polls(stage, SECOND, spent(1, 1),
          "open 55 31457280 /mnt/kahadb/db-2.log\nopen 56 0 /mnt/kahadb/db-9.log\n");
    assert_string_equal(recovery_of(stage)->phase, "checking the journal");
    assert_near(recovery_of(stage)->percent, 30);
    fixture_free(stage->pair);
}

static void the_percentage_is_the_true_one_for_any_journal(void **state)
{
    (void)state;
    Random random = {3};
    for (int round = 0; round < 100; round++) {
        Number ids[20] = {0}, sizes[20] = {0}, total = 0, done = 0;
        size_t count = 1 + random_below(&random, COUNT_OF(ids));
        Buf listing = {0};
        for (size_t i = 0; i < count; i++) {
            ids[i] = (i ? ids[i - 1] : 0) + 1 + (Number)random_below(&random, 30);
            total += sizes[i] = MIB + (Number)random_below(&random, 31 * MIB);
            buf_printf(&listing, "file %" PRId64 " /mnt/kahadb/db-%" PRId64 ".log\n", sizes[i],
                       ids[i]);
        }
        Stage *stage = stage_new(LOOKS_RECOVERING);
        has_journals(stage, buf_finish(&listing, test_arena()));
        logs_place(stage, BEGAN_AGO, EVENT_REPLAY_BEGAN, (Location){ids[0], 28});
        for (size_t i = 0; i < count; done += sizes[i++]) {
            Number offset = (Number)random_below(&random, (size_t)sizes[i]);
            polls(stage, SECOND, spent(1, 1), is_at(ids[i], offset));
            assert_near(recovery_of(stage)->percent, 100 * (double)(done + offset) / (double)total);
        }
        fixture_free(stage->pair);
    }
}

/* The state after four minutes in which each figure grows by so much a second. */
static RecoveryState state_after(Number ticks, Number bytes, Number offset, bool readable)
{
    Stage *stage = replaying_from((Location){2, 28});
    for (Number second = 0; second <= 240; second++) {
        polls(stage, SECOND, readable ? spent(ticks * second, bytes * second) : "",
              is_at(9, offset * second));
        if (second < 180)
            assert_int_equal(judge(stage)->verdict, VERDICT_RECOVERING);
    }
    RecoveryState result = recovery_of(stage)->state;
    assert_int_equal(judge(stage)->verdict,
                     result == RECOVERY_STALLED ? VERDICT_NO_ACTIVE : VERDICT_RECOVERING);
    polls(stage, SECOND, spent(ticks * 240 + 90, bytes * 240), is_at(9, offset * 240));
    assert_int_equal(recovery_of(stage)->state, RECOVERY_ADVANCING);
    fixture_free(stage->pair);
    return result;
}

static void only_readable_and_flat_figures_are_a_stall(void **state)
{
    (void)state;
    assert_int_equal(state_after(1, 500, 0, true), RECOVERY_STALLED);
    assert_int_equal(state_after(20, 0, 0, true), RECOVERY_ADVANCING);
    assert_int_equal(state_after(0, 50000, 0, true), RECOVERY_ADVANCING);
    assert_int_equal(state_after(0, 10, 10, true), RECOVERY_ADVANCING);
    assert_int_equal(state_after(0, 0, 0, false), RECOVERY_ADVANCING);
}

/* mq-a was pid 100, became active an hour ago, and is now down. */
static Stage *down_after_being_active(void)
{
    Stage *stage = stage_new(LOOKS_DOWN);
    stage->pair->tables[0]->last_process = (ProcessRef){100, FIXTURE_WALL - HOUR - SECOND};
    logs(stage, HOUR, EVENT_BOOT, "Using");
    logs(stage, HOUR, EVENT_STARTED, "started");
    return stage;
}

static void assert_cause(Stage *stage, const char *cause, const char *words)
{
    const Diagnosis *diagnosis = judge(stage)->brokers[0].diagnosis;
    assert_non_null(diagnosis);
    assert_string_equal(diagnosis->cause, cause);
    assert_contains(diagnosis->summary, words);
}

static void an_oom_kill_is_matched_by_pid(void **state)
{
    (void)state;
    Stage *stage = down_after_being_active();
    logs(stage, MINUTE, EVENT_OOM_KILL, "Out of memory: Killed process 7 (java)")->count = 7;
    assert_cause(stage, "killed", "for no known reason");
    logs(stage, SECOND, EVENT_CGROUP_OOM_KILL,
         "Memory cgroup out of memory: Killed process 100 (java)")
        ->count = 100;
    assert_cause(stage, "cgroup-limit", "was killed");
    stage->log.events.count--;
    stage->pair->tables[0]->last_process = (ProcessRef){0};
    assert_cause(stage, "oom-killer", "was probably killed");
    fixture_free(stage->pair);
}

static void an_error_is_blamed_only_if_the_end_follows_it(void **state)
{
    (void)state;
    static const struct {
        EventKind kind;
        const char *cause;
    } ERRORS[] = {{EVENT_DISK_FULL, "disk-full"},
                  {EVENT_JAVA_OUT_OF_MEMORY, "java-out-of-memory"},
                  {EVENT_INDEX_DAMAGED, "index-damaged"},
                  {EVENT_STORE_DAMAGED, "store-damaged"},
                  {EVENT_STORE_IO_ERROR, "store-io-error"}};
    for (size_t i = 0; i < 2 * COUNT_OF(ERRORS); i++) {
        bool old = i % 2;
        Stage *stage = down_after_being_active();
        logs(stage, old ? 30 * MINUTE : MINUTE, ERRORS[i / 2].kind, "trouble");
        assert_cause(stage, old ? "killed" : ERRORS[i / 2].cause, "");
        logs(stage, MINUTE, EVENT_STOPPING, "is shutting down");
        logs(stage, MINUTE, EVENT_STOPPED, "is shutdown");
        assert_cause(stage, old ? "stopped-cleanly" : ERRORS[i / 2].cause, "stopped");
        stage->pair->tables[0]->last_process.started_at = FIXTURE_WALL - SECOND;
        assert_cause(stage, "unknown", "its last start");
        fixture_free(stage->pair);
    }
}

static void no_recovery_option_is_offered_while_the_peer_is_active(void **state)
{
    (void)state;
    Stage *stage = stage_new(LOOKS_DOWN);
    logs(stage, MINUTE, EVENT_BOOT, "Using");
    logs(stage, MINUTE, EVENT_START_FAILED, "Failed to start");
    logs(stage, MINUTE, EVENT_INDEX_DAMAGED, "Page id is not valid");
    assert_string_equal(judge(stage)->brokers[0].diagnosis->recovery_options.items[0].title,
                        "rebuild the index");
    fixture_sample(stage->pair, 1, LOOKS_ACTIVE, stage->now, stage->now);
    assert_int_equal(judge(stage)->brokers[0].diagnosis->recovery_options.count, 0);
    fixture_free(stage->pair);
}

static void a_try_in_a_crash_loop_is_no_recovery_to_wait_for(void **state)
{
    (void)state;
    Stage *stage = stage_new(LOOKS_RECOVERING);
    for (Millis ago = 4 * MINUTE; ago; ago -= MINUTE) {
        logs(stage, ago, EVENT_BOOT, "Using");
        assert_int_equal(judge(stage)->verdict,
                         ago > MINUTE ? VERDICT_RECOVERING : VERDICT_NO_ACTIVE);
        if (ago == MINUTE)
            break;
        logs(stage, ago, EVENT_START_FAILED, "Failed to start");
        logs(stage, ago, EVENT_JOURNAL_DAMAGED, "Failed to recover data at position:3:28");
    }
    assert_cause(stage, "journal-damaged", "failed to start");
    assert_contains(judge(stage)->reason, "crash-looping, 3 times");

    /* Somebody has fixed the store, and this attempt has outlasted the others. */
    stage->now += MINUTE;
    sample_both(stage, LOOKS_RECOVERING);
    assert_int_equal(judge(stage)->verdict, VERDICT_RECOVERING);
    fixture_free(stage->pair);
}

static void any_log_and_any_output_give_figures_in_range(void **state)
{
    (void)state;
    Random random = {4};
    for (int round = 0; round < 1500; round++) {
        Stage *stage = stage_new((Looks)random_below(&random, LOOKS_ACTIVE + 1));
        for (Millis ago = (Millis)random_below(&random, 12) * SECOND; ago; ago -= SECOND)
            logs_place(stage, ago, (EventKind)random_below(&random, EVENT_NFS_ERROR),
                       (Location){(Number)random_below(&random, 50),
                                  (Number)random_below(&random, 40 * MIB)});
        has_journals(stage, random_damage(&random, test_arena(), FILES));
        for (size_t more = random_below(&random, 4); more; more--)
            polls(stage, SECOND, random_damage(&random, test_arena(), spent(5, 5)),
                  random_damage(&random, test_arena(), is_at(9, MIB)));
        const Recovery *recovery = judge(stage)->brokers[0].recovery;
        if (recovery) {
            assert_false(recovery->percent < 0 || recovery->percent > 100);
            assert_true(!known(recovery->eta) || recovery->eta >= 0);
        }
        fixture_free(stage->pair);
    }
}

static StoreIo io_between(const char *first, const char *second)
{
    ProcessTable *tables[2];
    for (size_t i = 0; i < 2; i++) {
        tables[i] = SHARED_NEW(ProcessTable);
        tables[i]->reading.answered = (Millis)(i + 1) * 2 * SECOND;
        processes_parse(tables[i],
                        arena_printf(test_arena(), "boot b\n%send\n", i ? second : first),
                        i ? tables[0] : NULL);
    }
    StoreIo io = tables[1]->io;
    io.source = arena_strdup(test_arena(), io.source);
    io.read_rate = trend_copy(test_arena(), io.read_rate);
    io.write_rate = trend_copy(test_arena(), io.write_rate);
    shared_release(tables[0]);
    shared_release(tables[1]);
    return io;
}

static void the_kernels_counters_give_latency_and_throughput(void **state)
{
    (void)state;
    const char *earlier =
        "nfs filer:/mq\nnfs-op \tREAD: 10 10 0 1760 40960 1 20 25 0\n"
        "nfs-op \tWRITE: 5 5 0 9000 800 0 10 12 0\nnfs-op \tCOMMIT: 1 1 0 9 9 0 5 5 0\n";
    const char *later =
        "nfs filer:/mq\nnfs-op \tREAD: 20 20 0 3520 81920 2 50 65 0\n"
        "nfs-op \tWRITE: 7 7 0 19000 900 0 20 24 0\nnfs-op \tCOMMIT: 2 2 0 9 9 0 9 13 0\n";
    StoreIo io = io_between(earlier, later);
    assert_string_equal(io.source, "nfs filer:/mq");
    assert_near(io.read_ms, 4);
    assert_near(io.write_ms, 10);
    assert_near(trend_latest(io.read_rate), 20480);
    assert_near(trend_latest(io.write_rate), 5000);

    io = io_between(later, earlier); /* mounted again */
    assert_true(isnan(io.read_ms) && isnan(trend_latest(io.read_rate)));

    io = io_between("disk 8 17 sdb1 100 3 800 50 10 1 80 30 0 1 1\n",
                    "disk 8 17 sdb1 100 3 800 50 14 1 96 42 0 1 1\n");
    assert_true(isnan(io.read_ms));
    assert_near(io.write_ms, 3);
    assert_near(trend_latest(io.write_rate), 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_poll_gives_a_percentage_and_an_eta),
        cmocka_unit_test(a_replay_may_start_in_the_middle),
        cmocka_unit_test(the_log_alone_gives_what_it_can),
        cmocka_unit_test(a_store_that_keeps_its_index_does_not_count),
        cmocka_unit_test(a_check_of_the_journal_is_told_from_a_replay),
        cmocka_unit_test(the_percentage_is_the_true_one_for_any_journal),
        cmocka_unit_test(only_readable_and_flat_figures_are_a_stall),
        cmocka_unit_test(an_oom_kill_is_matched_by_pid),
        cmocka_unit_test(an_error_is_blamed_only_if_the_end_follows_it),
        cmocka_unit_test(no_recovery_option_is_offered_while_the_peer_is_active),
        cmocka_unit_test(a_try_in_a_crash_loop_is_no_recovery_to_wait_for),
        cmocka_unit_test(any_log_and_any_output_give_figures_in_range),
        cmocka_unit_test(the_kernels_counters_give_latency_and_throughput),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Histories of a scheduler's store that a real broker shows only by chance. */
#include "tests/unit/unit.h"

#include "probes/kahadb/scan/scheduler_replay.h"
#include "tests/unit/journal_fixture.h"

/* The numbers of each command are its protobuf fields, by field number. */
#define ADD_JOB(name, due, repeat)                                              \
    {                                                                           \
        KAHA_ADD_JOB, .job = (name), .numbers = { [7] = (repeat), [9] = (due) } \
    }
#define RESCHEDULE(name, was, due, runs)                                              \
    {                                                                                 \
        KAHA_RESCHEDULE_JOB, .job = (name), .numbers = { [3] = (was), (due), (runs) } \
    }
#define REMOVE_JOB(name, due)                                      \
    {                                                              \
        KAHA_REMOVE_JOB, .job = (name), .numbers = { [3] = (due) } \
    }

/* Gives each job as ID@DUE*REPEATS. */
static const char *replay(const RecordSpec *records, size_t count, bool damaged)
{
    const char *directory = fixture_directory("scheduler");
    Buf file = {0}, text = {0};
    for (size_t i = 0; i < count; i++)
        fixture_batch(&file, records[i]);
    if (damaged)
        file.data[40] ^= 1;
    fixture_finish(directory, 1, &file);
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    ScheduledJobs scheduled = {0};
    assert_true(scheduler_replay(source, directory, test_arena(), &scheduled, &(Error){0}));
    kaha_source_free(source);
    assert_int_equal(scheduled.caveat != NULL, damaged);
    FOR_EACH (const ScheduledJob, job, scheduled.jobs)
        buf_printf(&text, "%s@%d*%d ", job->id, (int)job->due_at, (int)job->repeats);
    return buf_finish(&text, test_arena());
}

static void a_message_is_scheduled_again_before_its_first_job_is_removed(void **state)
{
    (void)state;
    const RecordSpec records[] = {ADD_JOB("a", 10, 0), ADD_JOB("a", 30, 0), ADD_JOB("b", 20, 0),
                                  REMOVE_JOB("a", 10), REMOVE_JOB("b", 5)};
    assert_string_equal(replay(records, COUNT_OF(records), false), "b@20*0 a@30*0 ");
}

static void the_clean_up_has_deleted_some_reschedules(void **state)
{
    (void)state;
    const RecordSpec records[] = {ADD_JOB("a", 10, 9),        ADD_JOB("b", 10, -1),
                                  ADD_JOB("c", 10, 2),        RESCHEDULE("a", 40, 50, 4),
                                  RESCHEDULE("b", 50, 60, 5), REMOVE_JOB("c", 30)};
    assert_string_equal(replay(records, COUNT_OF(records), false), "a@50*5 b@60*-1 ");
}

static void jobs_are_removed_by_id_and_by_time(void **state)
{
    (void)state;
    const RecordSpec records[] = {ADD_JOB("a", 10, 0),
                                  ADD_JOB("b", 20, 0),
                                  ADD_JOB("c", 30, 0),
                                  ADD_JOB("d", 40, 0),
                                  REMOVE_JOB("a", KAHA_ANY_TIME),
                                  {KAHA_REMOVE_JOBS, .numbers = {[2] = 20, 30}}};
    assert_string_equal(replay(records, COUNT_OF(records), false), "d@40*0 ");
}

static void damage_is_reported(void **state)
{
    (void)state;
    const RecordSpec records[] = {ADD_JOB("lost-in-the-damage", 10, 0), ADD_JOB("b", 20, 0)};
    assert_string_equal(replay(records, COUNT_OF(records), true), "b@20*0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_is_scheduled_again_before_its_first_job_is_removed),
        cmocka_unit_test(the_clean_up_has_deleted_some_reschedules),
        cmocka_unit_test(jobs_are_removed_by_id_and_by_time),
        cmocka_unit_test(damage_is_reported),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}

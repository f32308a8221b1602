#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/checks/findings/review.h"
#include "tests/unit/pair_fixture.h"

enum { SUBJECTS = 6 };

/* What the one check of these tests will find. */
static struct {
    bool raised[SUBJECTS];
    Severity severity;
    double measure;
    bool lacks_access, skipped;
} world;

static void run_check(CheckRun *run)
{
    for (int i = 0; i < SUBJECTS; i++)
        if (world.raised[i] && !world.lacks_access && !world.skipped) {
            finding_raise(run, world.severity, arena_printf(run->arena, "q%d", i), "found");
            run->finding->measure = world.measure;
        }
    if (world.lacks_access)
        check_unavailable(run, "no link");
    if (world.skipped)
        check_skip(run, "too early");
}

static const Check CHECKS[] = {{"probe", run_check, .cause = "cause", .advice = "advice"}};
static const CheckGroup GROUP = CHECK_GROUP(CHECKS);

/* Replaces `*review` with the next. */
static const Review *review_again(Fixture *pair, const Review **review)
{
    RecentHistory recent = {.last_review = *review};
    const Review *next = review_run_group(
        &(CheckInput){&pair->config, fixture_judge(pair, FIXTURE_START), pair->observed, &recent},
        &GROUP);
    shared_release(*review);
    return *review = next;
}

static const Finding *about(Findings findings, int subject)
{
    FOR_EACH (const Finding, finding, findings)
        if (finding->subject[1] == '0' + subject)
            return finding;
    return NULL;
}

static void a_finding_is_gone_only_when_its_check_ran(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    const Review *review = NULL;
    Random random = {11};
    bool open[SUBJECTS] = {0};
    memset(&world, 0, sizeof world);
    review_again(pair, &review);
    for (int round = 0; round < 2000; round++) {
        world.raised[random_below(&random, SUBJECTS)] ^= true;
        world.lacks_access = random_below(&random, 4) == 0;
        world.skipped = random_below(&random, 8) == 0;
        bool ran = !world.lacks_access && !world.skipped;
        review_again(pair, &review);
        assert_int_equal(review_exit_code(review), world.lacks_access ? EXIT_UNKNOWN : EXIT_OK);
        for (int i = 0; i < SUBJECTS; i++) {
            const Finding *now = about(review->findings, i);
            assert_int_equal(about(review->gone, i) != NULL, ran && open[i] && !world.raised[i]);
            assert_int_equal(about(review->unchecked, i) != NULL, !ran && open[i]);
            assert_true(!now || now->change == (open[i] ? CHANGE_SAME : CHANGE_NEW));
            open[i] = ran ? world.raised[i] : open[i];
        }
    }
    shared_release(review);
    fixture_free(pair);
}

static void worse_is_a_higher_severity_or_a_clearly_larger_measure(void **state)
{
    (void)state;
    static const struct {
        double measure;
        Severity severity;
        FindingChange change;
    } STEPS[] = {
        {100, SEVERITY_INFO, CHANGE_UNKNOWN}, {105, SEVERITY_INFO, CHANGE_SAME},
        {200, SEVERITY_INFO, CHANGE_WORSE},   {10, SEVERITY_WARNING, CHANGE_WORSE},
        {900, SEVERITY_INFO, CHANGE_SAME},
    };
    Fixture *pair = fixture_healthy();
    const Review *review = NULL;
    memset(&world, 0, sizeof world);
    world.raised[0] = true;
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        world.severity = STEPS[i].severity;
        world.measure = STEPS[i].measure;
        assert_int_equal(review_again(pair, &review)->findings.items[0].change, STEPS[i].change);
    }
    shared_release(review);
    fixture_free(pair);
}

static void a_mute_covers_its_subject_until_its_end(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    const Review *review = NULL;
    memset(&world, 0, sizeof world);
    world.raised[0] = true;
    world.severity = SEVERITY_CRITICAL;
    Mute mute = {"probe", "q0", FIXTURE_WALL + 1, "known", "here"};
    pair->config.mutes = (Mutes){&mute, .count = 1};
    assert_int_equal(review_exit_code(review_again(pair, &review)), EXIT_OK);
    world.raised[1] = true;
    assert_int_equal(review_exit_code(review_again(pair, &review)), EXIT_CRITICAL);
    assert_string_equal(review->findings.items[0].subject, "q1");
    mute.subject = NULL;
    assert_int_equal(review_exit_code(review_again(pair, &review)), EXIT_OK);
    mute.until = FIXTURE_WALL;
    assert_int_equal(review_exit_code(review_again(pair, &review)), EXIT_CRITICAL);
    shared_release(review);
    fixture_free(pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_is_gone_only_when_its_check_ran),
        cmocka_unit_test(worse_is_a_higher_severity_or_a_clearly_larger_measure),
        cmocka_unit_test(a_mute_covers_its_subject_until_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

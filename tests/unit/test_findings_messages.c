#include <expat.h>

#include "probes/base/str.h"
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

static const Number MIB = 1 << 20;
static const Millis HOURS = HOUR;

static const Finding *raised(const Review *review, const char *id, Severity severity)
{
    const Finding *finding = recorded_finding(review, id);
    assert_non_null(finding);
    assert_int_equal(finding->severity, severity);
    assert_false(str_ends(finding->summary, "."));
    assert_true(finding->evidence.count && finding->cause && finding->advice.before);
    return finding;
}

static const Review *queues(const Recorded *now, const RecentHistory *recent)
{
    return recorded_review(now, recent, &QUEUE_CHECKS);
}

static const Review *growth(const Recorded *now, const RecentHistory *recent)
{
    return recorded_review(now, recent, &GROWTH_CHECKS);
}

static Recorded *sized(Millis now, Number files, Number index_mib)
{
    Recorded *recorded = recorded_at(now, 0);
    recorded->store.journal_files = files;
    recorded->store.used_bytes = files * 32 * MIB;
    recorded->store.index_bytes = index_mib * MIB;
    return recorded;
}

/* Every figure that a trend reads grows with the time, whichever run it is. */
static Recorded *worsening(Millis now, Millis started)
{
    Recorded *recorded = recorded_at(now, started);
    Number size = now / MINUTE;
    recorded->store = sized(now, size * size, size * size)->store;
    recorded->inventory.gc_ms = now / 2;
    *ARRAY_PUSH(test_arena(), recorded->inventory.transactions) = (XaTransaction){.xid = "XID:[1]"};
    recorded_queue(recorded, "DLQ", size);
    recorded_queue(recorded, "orders", 1000 + size)->consumers = 1;
    return recorded;
}

static void no_trend_spans_a_restart_or_less_than_its_window(void **state)
{
    (void)state;
    static const struct {
        const CheckGroup *group;
        const char *id;
    } TRENDS[] = {
        {&QUEUE_CHECKS, "dlq-growing"},     {&QUEUE_CHECKS, "consumer-lag"},
        {&QUEUE_CHECKS, "gc-pressure"},     {&QUEUE_CHECKS, "prepared-transaction"},
        {&GROWTH_CHECKS, "journal-growth"}, {&GROWTH_CHECKS, "index-growing"},
        {&GROWTH_CHECKS, "store-filling"},
    };
    Random random = {3};
    for (int round = 0; round < 300; round++) {
        RecentHistory recent = {0};
        Millis now = 0, started = 0, first_of_run = UNKNOWN;
        for (size_t records = random_below(&random, 6); records--;) {
            now += (Millis)(1 + random_below(&random, 12)) * MINUTE;
            first_of_run = known(first_of_run) ? first_of_run : now;
            *ARRAY_PUSH(test_arena(), recent.earlier) = &worsening(now, started)->snapshot;
            if (!random_below(&random, 3)) {
                started = now;
                first_of_run = UNKNOWN;
            }
        }
        now += (Millis)(1 + random_below(&random, 12)) * MINUTE;
        bool spanned = known(first_of_run) && now - first_of_run >= DEFAULT_THRESHOLDS.trend_window;
        for (size_t i = 0; i < COUNT_OF(TRENDS); i++) {
            const Review *review =
                recorded_review(worsening(now, started), &recent, TRENDS[i].group);
            if (now > MINUTE)
                assert_outcome(review, TRENDS[i].id,
                               spanned ? OUTCOME_RAISED : OUTCOME_NOT_CHECKED);
        }
    }
}

static Recorded *working(Millis now, Number depth, Number taken)
{
    Recorded *recorded = recorded_at(now, 0);
    Destination *queue = recorded_queue(recorded, "orders", depth);
    queue->consumers = 1;
    queue->dequeued = taken;
    queue->enqueued = depth + taken;
    return recorded;
}

static void lag_is_the_backlog_at_the_consumers_rate(void **state)
{
    (void)state;
    const RecentHistory *recent = recorded_past(working(HOURS, 4000, 500), NULL);
    const Review *review = queues(working(2 * HOURS, 5000, 1500), recent);
    assert_contains(raised(review, "consumer-lag", SEVERITY_WARNING)->summary, "5h");
    assert_outcome(queues(working(2 * HOURS, 5000, 9000), recent), "consumer-lag", OUTCOME_PASSED);

    review = queues(working(2 * HOURS, 5000, 0), recent);
    assert_outcome(review, "consumer-lag", OUTCOME_NOT_CHECKED);
    assert_contains(recorded_result(review, "consumer-lag")->gap, "reset");
}

static void blocked_sends_count_while_they_are_recent(void **state)
{
    (void)state;
    Recorded *before = working(HOURS, 0, 0), *now = working(2 * HOURS, 0, 0);
    now->destinations[0].blocked_sends = 3;
    raised(queues(now, NULL), "producers-blocked", SEVERITY_INFO);
    raised(queues(now, recorded_past(before, NULL)), "producers-blocked", SEVERITY_WARNING);
    before->destinations[0].blocked_sends = 3;
    assert_outcome(queues(now, recorded_past(before, NULL)), "producers-blocked", OUTCOME_PASSED);
    now->stats.store_percent = 100;
    raised(queues(now, NULL), "producers-blocked", SEVERITY_CRITICAL);
}

static void every_finding_about_a_paused_queue_blames_the_pause(void **state)
{
    (void)state;
    Recorded *now = working(2 * HOURS, 5000, 1500);
    now->destinations[0].paused = YES;
    now->destinations[0].blocked_sends = 3;
    const Review *review = queues(now, recorded_past(working(HOURS, 4000, 500), NULL));
    assert_contains(finding_advice(test_arena(), raised(review, "consumer-lag", SEVERITY_WARNING)),
                    "resume");
    assert_contains(raised(review, "consumer-lag", SEVERITY_WARNING)->summary, "is paused");
    assert_contains(
        finding_advice(test_arena(), raised(review, "producers-blocked", SEVERITY_WARNING)),
        "resume");
    now->destinations[0].consumers = 0;
    assert_contains(
        finding_advice(test_arena(), raised(queues(now, NULL), "no-consumers", SEVERITY_WARNING)),
        "resume");
}

static void depths_are_unreliable_until_the_next_start(void **state)
{
    (void)state;
    Recorded *logged = working(HOURS, 0, 0), *doubled = working(HOURS, 5, 0);
    assert_outcome(queues(doubled, NULL), "depth-unreliable", OUTCOME_PASSED);
    doubled->destinations[0].duplicates = 2;
    raised(queues(doubled, NULL), "depth-unreliable", SEVERITY_WARNING);
    raised(queues(working(HOURS, -4, 9), NULL), "depth-unreliable", SEVERITY_WARNING);

    recorded_log(logged, MINUTE, EVENT_STORE_DUPLICATES, "cursor got duplicate from store");
    raised(queues(logged, NULL), "depth-unreliable", SEVERITY_WARNING);
    recorded_log(logged, HOURS / 2, EVENT_BOOT, "Refreshing");
    assert_outcome(queues(logged, NULL), "depth-unreliable", OUTCOME_PASSED);
}

static void garbage_collection_is_a_share_of_the_window(void **state)
{
    (void)state;
    const RecentHistory *recent = recorded_past(recorded_at(HOURS, 0), NULL);
    Recorded *now = recorded_at(2 * HOURS, 0);
    now->inventory.gc_ms = HOURS / 4;
    assert_contains(raised(queues(now, recent), "gc-pressure", SEVERITY_WARNING)->summary, "25%");
    now->inventory.gc_ms = MINUTE;
    assert_outcome(queues(now, recent), "gc-pressure", OUTCOME_PASSED);
    now->inventory.gc_ms = UNKNOWN;
    assert_true(recorded_result(queues(now, recent), "gc-pressure")->lacks_access);
}

static void a_split_brain_raises_each_subject_once(void **state)
{
    (void)state;
    Recorded *now = sized(HOURS, 1, 2000);
    Number depths[] = {5, 0, 7, 3};
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        recorded_queue(now, i % 2 ? "b.DLQ" : "a.DLQ", depths[i]);
        now->catalog.destinations.items[i].broker = i / 2;
    }
    now->catalog.inventories[1] = &now->inventory;
    const Review *review = queues(now, NULL);
    assert_int_equal(review->findings.count, 2);
    assert_string_equal(review->findings.items[0].subject, "a.DLQ");
    assert_string_equal(review->findings.items[1].subject, "b.DLQ");
}

static void a_large_index_names_its_cause(void **state)
{
    (void)state;
    assert_outcome(growth(sized(HOURS, 1, 100), NULL), "index-bloat", OUTCOME_PASSED);
    raised(growth(sized(HOURS, 1, 101), NULL), "index-bloat", SEVERITY_INFO);

    Recorded *cases[] = {sized(HOURS, 1, 1025), sized(HOURS, 1, 1025), sized(HOURS, 1, 1025),
                         sized(HOURS, 1, 1025)};
    const char *causes[] = {"dead letter", "Consumer lag", "subscription", "left over"};
    recorded_queue(cases[0], "DLQ", 3000000);
    recorded_queue(cases[0], "orders", 10);
    recorded_queue(cases[1], "orders", 3000000);
    recorded_subscription(cases[2], 3000000);
    recorded_queue(cases[3], "DLQ", 3);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Finding *finding = raised(growth(cases[i], NULL), "index-bloat", SEVERITY_WARNING);
        assert_contains(finding->cause, causes[i]);
        assert_int_equal(strstr(finding_advice(test_arena(), finding), "rebuild-index") != NULL,
                         i == 3);
    }
}

static void growth_that_has_stopped_is_no_finding(void **state)
{
    (void)state;
    const RecentHistory *recent =
        recorded_past(sized(HOURS, 1, 1), sized(9 * HOURS, 30, 200), NULL);
    const Review *review = growth(sized(10 * HOURS, 31, 201), recent);
    assert_contains(raised(review, "journal-growth", SEVERITY_WARNING)->summary,
                    "30 journal files");
    raised(review, "index-growing", SEVERITY_WARNING);
    review = growth(sized(10 * HOURS, 30, 200), recent);
    assert_outcome(review, "journal-growth", OUTCOME_PASSED);
    assert_outcome(review, "index-growing", OUTCOME_PASSED);
}

static void a_filling_store_is_given_a_date(void **state)
{
    (void)state;
    const RecentHistory *recent = recorded_past(sized(HOURS, 0, 1), NULL);
    Recorded *now = sized(2 * HOURS, 320, 1); /* 10 GiB an hour, and 50 are left */
    now->stats.store_percent = 50;
    assert_contains(raised(growth(now, recent), "store-filling", SEVERITY_WARNING)->summary, "5h");
    assert_outcome(growth(now, recorded_past(sized(HOURS, 320, 1), NULL)), "store-filling",
                   OUTCOME_PASSED);
    now->stats.store_percent = 81;
    raised(growth(now, NULL), "store-filling", SEVERITY_CRITICAL);
}

static void add_recovery(RecentHistory *recent, Millis took, Number records, Number bytes)
{
    *ARRAY_PUSH(test_arena(), recent->recoveries) =
        (PastRecovery){RECORDED_EPOCH, took, records, bytes};
}

static void a_rebuild_is_timed_by_past_ones(void **state)
{
    (void)state;
    Recorded *now = sized(HOURS, 320, 1);
    RecentHistory recent = {0};
    assert_contains(
        raised(growth(now, &recent), "long-recovery", SEVERITY_WARNING)->evidence.items[0],
        "assumed");
    add_recovery(&recent, SECOND, 20000, 10240 * MIB); /* only the journal's end */
    raised(growth(now, &recent), "long-recovery", SEVERITY_WARNING);
    add_recovery(&recent, 100 * (Millis)SECOND, 9000000, 10240 * MIB);
    recent.recoveries.items[0].took = HOURS;
    assert_outcome(growth(now, &recent), "long-recovery", OUTCOME_PASSED);
    add_recovery(&recent, 150 * (Millis)SECOND, 9000000, 10240 * MIB);
    add_recovery(&recent, 200 * (Millis)SECOND, 9000000, 10240 * MIB);
    assert_contains(raised(growth(now, &recent), "long-recovery", SEVERITY_INFO)->summary,
                    "longer");
}

static void XMLCALL take_queue(void *found, const char *element, const char **attributes)
{
    if (str_equal(element, "filteredKahaDB") && attributes[0])
        *(const char **)found = arena_strdup(test_arena(), attributes[1]);
}

static void the_advised_filter_reads_back_as_the_slow_name(void **state)
{
    (void)state;
    static const char NAME[] = "slow \"<a>\" & 'b'\t注文";
    Recorded *now = sized(HOURS, 25, 1);
    recorded_queue(now, "fast", 0)->dequeued = 90000;
    Destination *slow = recorded_queue(now, NAME, 10);
    const char *advice =
        finding_advice(test_arena(), raised(growth(now, NULL), "slow-neighbour", SEVERITY_WARNING));
    assert_contains(advice, "does not move stored messages");

    const char *start = strstr(advice, "<mKahaDB"), *name = NULL;
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, (void *)&name);
    XML_SetStartElementHandler(parser, take_queue);
    assert_int_equal(XML_Parse(parser, start, (int)(strrchr(advice, '>') + 1 - start), true),
                     XML_STATUS_OK);
    XML_ParserFree(parser);
    assert_string_equal(name, NAME);

    slow->dequeued = 500;
    assert_outcome(growth(now, NULL), "slow-neighbour", OUTCOME_PASSED);
}

static void nothing_passes_unchecked(void **state)
{
    (void)state;
    Recorded *now = recorded_at(HOURS, 0);
    now->catalog = (Catalog){0};
    const CheckGroup *groups[] = {&SUBSCRIPTION_CHECKS, &QUEUE_CHECKS, &GROWTH_CHECKS};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const Review *review = recorded_review(now, NULL, groups[i]);
        FOR_EACH (const CheckResult, check, review->checks)
            assert_true(check->lacks_access && check->outcome == OUTCOME_NOT_CHECKED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_trend_spans_a_restart_or_less_than_its_window),
        cmocka_unit_test(lag_is_the_backlog_at_the_consumers_rate),
        cmocka_unit_test(blocked_sends_count_while_they_are_recent),
        cmocka_unit_test(every_finding_about_a_paused_queue_blames_the_pause),
        cmocka_unit_test(depths_are_unreliable_until_the_next_start),
        cmocka_unit_test(garbage_collection_is_a_share_of_the_window),
        cmocka_unit_test(a_split_brain_raises_each_subject_once),
        cmocka_unit_test(a_large_index_names_its_cause),
        cmocka_unit_test(growth_that_has_stopped_is_no_finding),
        cmocka_unit_test(a_filling_store_is_given_a_date),
        cmocka_unit_test(a_rebuild_is_timed_by_past_ones),
        cmocka_unit_test(the_advised_filter_reads_back_as_the_slow_name),
        cmocka_unit_test(nothing_passes_unchecked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

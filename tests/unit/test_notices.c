#include "tests/unit/unit.h"

#include <math.h>

#include "probes/base/json.h"
#include "probes/base/str.h"
#include "probes/notify/notify_state.h"
#include "views/output/notice_json.h"

enum { STEP = 500, MAX_FINDINGS = 12, SEEDS = 100 };

static const PairConfig PAIR = {"prod", .selection = " --pair prod",
                                .brokers = {{.name = "mq-a"}, {.name = "mq-b"}}};

/* A made-up pair, and the notices that it has caused. */
static struct {
    Snapshot snapshot;
    Review review;
    Finding findings[MAX_FINDINGS];
    CheckResult checks[2];
    Timeline timeline;
    NotifyState state;
    ARRAY(Notice) notices;
    ARRAY(Outgoing) sent;
} world;

static void set_pair(Verdict verdict, Role a, Role b)
{
    world.snapshot.verdict = verdict;
    world.snapshot.brokers[0].role = a;
    world.snapshot.brokers[1].role = b;
}

static void set_healthy(void)
{
    set_pair(VERDICT_HEALTHY, ROLE_ACTIVE, ROLE_STANDBY);
}

static void set_no_standby(void)
{
    set_pair(VERDICT_NO_STANDBY, ROLE_ACTIVE, ROLE_DOWN);
}

static Finding *raise_finding(const char *id, const char *subject, Severity severity)
{
    Finding *finding = &world.findings[world.review.findings.count++];
    *finding = (Finding){id, subject, severity, "summary", .measure = NAN, .muted_until = UNKNOWN};
    return finding;
}

static void clear_findings(void)
{
    world.review.findings.count = 0;
}

/* Returns the number of notices in that time. */
static size_t pass(Millis duration)
{
    size_t before = world.notices.count;
    for (; duration > 0; duration -= STEP) {
        world.snapshot.at += STEP;
        world.snapshot.wall_at += STEP;
        Notices notices = notify_state_update(&world.state, &world.snapshot, test_arena());
        FOR_EACH (const Notice, notice, notices) {
            *ARRAY_PUSH(test_arena(), world.notices) = *notice;
            *ARRAY_PUSH(test_arena(), world.sent) =
                notice_format(test_arena(), &PAIR, &world.snapshot, notice);
        }
    }
    return world.notices.count - before;
}

static const Notice *last(void)
{
    return &world.notices.items[world.notices.count - 1];
}

static const Outgoing *last_sent(void)
{
    return &world.sent.items[world.sent.count - 1];
}

static int end(void **state)
{
    (void)state;
    notify_state_free(&world.state);
    memset(&world, 0, sizeof world);
    return 0;
}

static int begin(void **state)
{
    end(state);
    world.checks[0].id = "dlq-not-empty";
    world.checks[1].id = "failover-untested";
    world.review = (Review){.findings = {.items = world.findings}, .checks = {world.checks, 2, 0}};
    world.snapshot = (Snapshot){"prod",
                                DAY,
                                1767225600000,
                                .reason = "reason",
                                .contested = NO,
                                .brokers = {{"mq-a", .pid = 1}, {"mq-b", .pid = 2}},
                                .timeline = &world.timeline,
                                .review = &world.review,
                                .settled = true};
    world.state = notify_state_new();
    set_healthy();
    assert_int_equal(pass(10 * SECOND), 0);
    return 0;
}

static void restart(void)
{
    const char *text = notify_state_text(test_arena(), &world.state, &PAIR);
    notify_state_free(&world.state);
    world.state = notify_state_new();
    assert_true(notify_state_parse(&world.state, &PAIR, text, &(Error){0}));
    assert_string_equal(notify_state_text(test_arena(), &world.state, &PAIR), text);
}

static void a_failover_is_one_notice(void **state)
{
    static const struct {
        Verdict verdict;
        Role a, b;
        size_t longest; /* seconds */
    } PHASES[] = {
        {VERDICT_NO_ACTIVE, ROLE_STOPPING, ROLE_STANDBY, 8},
        {VERDICT_NO_ACTIVE, ROLE_DOWN, ROLE_STANDBY, 11},
        {VERDICT_UNKNOWN, ROLE_DOWN, ROLE_UNKNOWN, 2},
        {VERDICT_RECOVERING, ROLE_DOWN, ROLE_RECOVERING, 10},
        {VERDICT_NO_STANDBY, ROLE_DOWN, ROLE_ACTIVE, 8},
        {VERDICT_NO_STANDBY, ROLE_STARTING, ROLE_ACTIVE, 15},
    };
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Random random = {seed};
        begin(state);
        raise_finding("failover-untested", "prod", SEVERITY_INFO);
        assert_int_equal(pass(MINUTE), 1);
        clear_findings();
        raise_finding("no-standby", "prod", SEVERITY_WARNING);
        raise_finding("no-consumers", "orders", SEVERITY_WARNING);
        for (size_t i = 0; i < COUNT_OF(PHASES); i++) {
            set_pair(PHASES[i].verdict, PHASES[i].a, PHASES[i].b);
            assert_int_equal(pass((Millis)random_below(&random, PHASES[i].longest) * SECOND), 0);
        }
        set_pair(VERDICT_HEALTHY, ROLE_STANDBY, ROLE_ACTIVE);
        size_t count = pass(20 * SECOND); /* until the consumer is back */
        clear_findings();
        assert_int_equal(count + pass(2 * MINUTE), 1);
        assert_contains(last_sent()->title, "healthy after a failover: mq-b took over from mq-a");
    }
}

static void take_over(size_t broker, EventKind kind)
{
    world.snapshot.brokers[broker].role = ROLE_ACTIVE;
    world.snapshot.brokers[PEER_OF(&world.snapshot, broker)].role = ROLE_STANDBY;
    *ARRAY_PUSH(test_arena(), world.timeline.events) =
        event_new(kind, FROM_LOG, broker, world.snapshot.wall_at, "took over");
}

/* The finding counts the crashes of the last days, so its figure tells nothing of the latest. */
static void a_takeover_is_unclean_only_if_it_followed_a_crash(void **state)
{
    (void)state;
    take_over(1, EVENT_UNCLEAN_TAKEOVER);
    take_over(0, EVENT_UNCLEAN_TAKEOVER);
    take_over(1, EVENT_TAKEOVER);
    Finding *crashes = raise_finding("unclean-takeover", "prod", SEVERITY_WARNING);
    crashes->measure = 2;
    assert_int_equal(pass(10 * SECOND), 1);
    assert_false(last()->unclean);
    assert_int_equal(pass(MINUTE), 1);
    assert_string_equal(last()->finding->id, "unclean-takeover");

    crashes->measure = 1;
    take_over(0, EVENT_UNCLEAN_TAKEOVER);
    assert_int_equal(pass(HOUR), 1);
    assert_true(last()->unclean);
}

static void a_crash_is_one_notice_too(void **state)
{
    (void)state;
    take_over(1, EVENT_UNCLEAN_TAKEOVER);
    set_pair(VERDICT_NO_STANDBY, ROLE_DOWN, ROLE_ACTIVE);
    raise_finding("unclean-takeover", "prod", SEVERITY_WARNING)->measure = 1;
    assert_int_equal(pass(HOUR), 1);
    assert_contains(last_sent()->title, "did not stop cleanly");
    world.snapshot.brokers[1].pid = 3;
    assert_int_equal(pass(MINUTE), 1);
    assert_contains(last_sent()->title, "mq-b was restarted");
}

static void a_split_brain_is_reported_at_once_and_once(void **state)
{
    (void)state;
    set_pair(VERDICT_SPLIT_BRAIN, ROLE_ACTIVE, ROLE_ACTIVE);
    world.snapshot.contested = TRI_UNKNOWN;
    world.snapshot.settled = false;
    assert_int_equal(pass(SECOND), 1); /* though no review has seen it */
    assert_contains(last_sent()->json, "\"command\": \"amqtop contain --pair prod\"");
    assert_true(last_sent()->urgent);
    world.snapshot.contested = YES;
    world.snapshot.settled = true;
    raise_finding("split-brain", "prod", SEVERITY_CRITICAL);
    raise_finding("depth-unreliable", "prod", SEVERITY_WARNING);
    assert_int_equal(pass(MINUTE), 0);
    set_pair(VERDICT_UNKNOWN, ROLE_ACTIVE, ROLE_UNKNOWN);
    assert_int_equal(pass(40 * SECOND), 0);
    set_pair(VERDICT_SPLIT_BRAIN, ROLE_ACTIVE, ROLE_ACTIVE);
    restart();
    assert_int_equal(pass(MINUTE), 0);

    clear_findings();
    raise_finding("no-standby", "prod", SEVERITY_WARNING)->advice.before =
        "Run `amqtop start mq-b`.";
    raise_finding("was-split-brain", "prod", SEVERITY_CRITICAL)->advice.before =
        "Run `amqtop contain`.";
    set_no_standby();
    assert_int_equal(pass(HOUR), 1);
    assert_contains(last_sent()->text, "CRITICAL: `prod` no-standby, and the store is contested");
    assert_contains(last_sent()->json, "\"command\": \"amqtop contain\"");
}

static void a_suspend_is_no_notice(void **state)
{
    (void)state;
    set_pair(VERDICT_UNKNOWN, ROLE_UNKNOWN, ROLE_UNKNOWN);
    pass(SECOND);
    world.snapshot.at += HOUR;
    assert_int_equal(pass(2 * SECOND), 0);
}

static void a_mute_hides_its_verdict_but_no_split_brain(void **state)
{
    (void)state;
    set_no_standby();
    Finding *finding = raise_finding("no-standby", "prod", SEVERITY_WARNING);
    finding->muted_because = "maintenance";
    assert_int_equal(pass(HOUR), 0);
    finding->muted_because = NULL;
    assert_int_equal(pass(10 * SECOND), 1);
    set_healthy();
    assert_int_equal(pass(10 * SECOND), 1);
    set_pair(VERDICT_SPLIT_BRAIN, ROLE_ACTIVE, ROLE_ACTIVE);
    raise_finding("split-brain", "prod", SEVERITY_CRITICAL)->muted_because = "no matter";
    assert_int_equal(pass(STEP), 1);
}

/* Whatever came before: no notice is of a state that the pair is not in, or repeats the one before;
 * every split-brain that follows a reported recovery is reported; and the last state is reported.
 */
static void the_notices_follow_any_history(void **state)
{
    static const struct {
        Verdict verdict;
        Role a, b;
    } STATES[] = {
        {VERDICT_HEALTHY, ROLE_ACTIVE, ROLE_STANDBY},
        {VERDICT_HEALTHY, ROLE_STANDBY, ROLE_ACTIVE},
        {VERDICT_NO_STANDBY, ROLE_ACTIVE, ROLE_DOWN},
        {VERDICT_NO_ACTIVE, ROLE_DOWN, ROLE_STANDBY},
        {VERDICT_NO_ACTIVE, ROLE_HUNG, ROLE_STANDBY},
        {VERDICT_UNKNOWN, ROLE_UNKNOWN, ROLE_ACTIVE},
        {VERDICT_SPLIT_BRAIN, ROLE_ACTIVE, ROLE_ACTIVE},
    };
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Random random = {seed};
        begin(state);
        for (int i = 0; i < 30; i++) {
            size_t pick = random_below(&random, COUNT_OF(STATES));
            set_pair(STATES[pick].verdict, STATES[pick].a, STATES[pick].b);
            size_t count = pass(SECOND + (Millis)random_below(&random, 40) * SECOND);
            assert_true(count == 0 || (count == 1 && last()->is.verdict == STATES[pick].verdict));
            if (STATES[pick].verdict == VERDICT_SPLIT_BRAIN)
                assert_int_equal(last()->is.verdict, VERDICT_SPLIT_BRAIN);
            if (!random_below(&random, 8))
                restart();
        }
        pass(16 * MINUTE);
        assert_int_equal(last()->is.verdict, world.snapshot.verdict);
        for (size_t i = 1; i < world.notices.count; i++)
            assert_false(
                verdict_state_equal(world.notices.items[i - 1].is, world.notices.items[i].is));
    }
}

static void a_flapping_verdict_is_damped_but_not_hidden(void **state)
{
    for (Millis period = 2 * SECOND; period < 3 * MINUTE; period *= 3) {
        begin(state);
        for (Millis spent = 0; spent < HOUR; spent += 2 * period) {
            set_no_standby();
            pass(period);
            set_healthy();
            pass(period);
        }
        assert_in_range(world.notices.count, 1, 9);
        assert_int_equal(last()->is.verdict, VERDICT_NO_STANDBY);
        assert_int_equal(pass(16 * MINUTE), 1);
    }
}

static void a_finding_is_new_worse_and_gone(void **state)
{
    (void)state;
    Finding *finding = raise_finding("dlq-not-empty", "caf\xe9", SEVERITY_WARNING);
    finding->measure = 0.04;
    assert_int_equal(pass(10 * SECOND), 1);
    assert_int_equal(last()->change, CHANGE_NEW);
    restart();
    assert_int_equal(pass(HOUR), 0);
    finding->severity = SEVERITY_CRITICAL;
    assert_int_equal(pass(4 * SECOND), 1);
    assert_int_equal(last()->change, CHANGE_WORSE);
    size_t count = 0;
    for (int minute = 0; minute < 120; minute++, finding->measure *= 1.2)
        count += pass(MINUTE);
    assert_int_equal(count, 3);

    clear_findings();
    world.checks[0].gap = "Jolokia does not answer";
    assert_int_equal(pass(HOUR), 0);
    world.checks[0].gap = NULL;
    assert_int_equal(pass(20 * SECOND), 1);
    assert_int_equal(last()->change, CHANGE_GONE);
    assert_string_equal(last()->finding->subject, "caf\xe9");
    pass(HOUR + MINUTE);
    assert_int_equal(world.state.findings.findings.count, 0);
}

static void a_flapping_finding_is_damped_but_not_hidden(void **state)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        Random random = {seed};
        begin(state);
        size_t longest = 5 + random_below(&random, 200);
        for (Millis until = world.snapshot.at + HOUR; world.snapshot.at < until;) {
            raise_finding("dlq-not-empty", "DLQ", SEVERITY_WARNING);
            pass((Millis)(5 + random_below(&random, longest)) * SECOND);
            clear_findings();
            pass((Millis)(1 + random_below(&random, longest)) * SECOND);
        }
        assert_in_range(world.notices.count, 1, 5);
        pass(HOUR);
        for (size_t i = 0; i < world.notices.count; i++)
            assert_int_equal(world.notices.items[i].change, i % 2 ? CHANGE_GONE : CHANGE_NEW);
        assert_int_equal(last()->change, CHANGE_GONE);
    }
}

static void a_muted_finding_is_silent_until_the_mute_ends(void **state)
{
    (void)state;
    Finding *finding = raise_finding("dlq-not-empty", "DLQ", SEVERITY_WARNING);
    assert_int_equal(pass(MINUTE), 1);
    finding->muted_because = "known";
    finding->severity = SEVERITY_CRITICAL;
    assert_int_equal(pass(MINUTE), 0);
    clear_findings();
    assert_int_equal(pass(MINUTE), 0);
    raise_finding("dlq-not-empty", "DLQ", SEVERITY_WARNING)->muted_because = "known";
    assert_int_equal(pass(MINUTE), 0);
    finding->muted_because = NULL;
    assert_int_equal(pass(MINUTE), 1);
}

static void many_findings_of_a_kind_share_a_notice(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++)
        raise_finding("dlq-not-empty", arena_printf(test_arena(), "q%d", i), SEVERITY_WARNING);
    raise_finding("no-consumers", "orders", SEVERITY_WARNING);
    assert_int_equal(pass(MINUTE), 2);
    assert_int_equal(world.notices.items[0].other_subjects.count, 9);
    clear_findings();
    assert_int_equal(pass(MINUTE), 1);
    assert_contains(last_sent()->title, "9 other findings");
}

static void names_stay_text(void **state)
{
    static const char *const TRAPS[] = {"<!channel>", "```\n@all", "````", "<http://x|y>&amp;",
                                        "`amqtop status -o password_command=x`"};
    (void)state;
    for (uint64_t seed = 1; seed <= 3 * SEEDS; seed++) {
        Random random = {seed};
        Arena *arena = arena_new();
        const char *name = arena_printf(arena, "%s%s%s", random_text(&random, arena, 400),
                                        TRAPS[random_below(&random, COUNT_OF(TRAPS))],
                                        random_text(&random, arena, 4));
        Buf word = {0};
        buf_add_readable_word(&word, name);
        const char *command = arena_printf(arena, "amqtop purge %s", buf_finish(&word, arena));
        Finding finding = {"dlq-not-empty", name, SEVERITY_WARNING, name,
                           .advice.before =
                               arena_printf(arena, "Clear %s. Run `%s`.", name, command)};
        Outgoing notice = notice_format(arena, &PAIR, &world.snapshot,
                                        &(Notice){NOTICE_FINDING, &finding, .change = CHANGE_NEW});
        const char *line = outgoing_line(arena, &notice, notice.at);
        assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);
        cJSON *json = json_parse(json_span(line));
        const char *text = json_get_text(json, "text"), *block = strchr(text, '\n');
        assert_true(str_starts(text, "WARNING: `prod` dlq-not-empty is raised (2026-01-01 00:00"));
        assert_true(str_starts(block, "\n```\n"));
        assert_string_equal(strstr(block + 4, "```"), "```");
        assert_null(strpbrk(text, "<>"));
        assert_true(strlen(text) < 4000);
        assert_true(str_starts(json_get_text(json, "command"),
                               strstr(name, "`amqtop ") ? "amqtop review" : "amqtop purge '"));
        cJSON_Delete(json);
        arena_free(arena);
    }
}

/* The receiver is down for a while, and always refuses one notice. */
static void an_outbox_delivers_all_else_and_flags_what_is_out_of_order(void **state)
{
    (void)state;
    enum { COUNT = 12 };
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Random random = {seed};
        Outbox outbox = {0};
        Millis up_at = (Millis)random_below(&random, 300) * SECOND;
        WallTime refused = (WallTime)random_below(&random, 2 * COUNT), added = 0, newest = -1;
        size_t delivered = 0, attempts = 0;
        for (Millis now = SECOND; now < 30 * MINUTE; now += STEP) {
            if (added < COUNT && !random_below(&random, 20))
                outbox_add(&outbox, &(Outgoing){"{}", "", "", .at = added++});
            for (Outgoing *notice; (notice = outbox_next(&outbox, now)); attempts++) {
                if (now < up_at || notice->at == refused) {
                    outbox_failed(&outbox, notice, now);
                    continue;
                }
                assert_int_equal(notice->overtaken, notice->at < newest);
                assert_true(!notice->overtaken || refused < notice->at);
                newest = notice->at > newest ? notice->at : newest;
                outbox_delivered(&outbox, notice);
                delivered++;
            }
        }
        assert_int_equal(delivered, COUNT - (refused < COUNT));
        assert_in_range(attempts, COUNT, 100);
        outbox_free(&outbox);
    }
}

static void a_split_brain_waits_for_no_retry(void **state)
{
    (void)state;
    Outbox *outbox = &world.state.outboxes[RECEIVER_URL][NOTICE_VERDICT];
    outbox_add(outbox, &(Outgoing){"{}", "older", "", .at = 1});
    outbox_add(outbox, &(Outgoing){"{}", "split", "", .at = 2, .urgent = true});
    restart();
    outbox_failed(outbox, outbox_next(outbox, SECOND), SECOND);
    assert_string_equal(outbox_next(outbox, SECOND)->text, "split");
    outbox_delivered(outbox, outbox_next(outbox, SECOND));
    assert_null(outbox_next(outbox, SECOND));
    assert_contains(outgoing_line(test_arena(), outbox_next(outbox, MINUTE), 1), "\"late\": true");
    assert_null(outbox_expired(outbox, OUTBOX_MAX_AGE));
    assert_non_null(outbox_expired(outbox, OUTBOX_MAX_AGE + MINUTE));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_failover_is_one_notice),
        TEST(a_takeover_is_unclean_only_if_it_followed_a_crash),
        TEST(a_crash_is_one_notice_too),
        TEST(a_split_brain_is_reported_at_once_and_once),
        TEST(a_suspend_is_no_notice),
        TEST(a_mute_hides_its_verdict_but_no_split_brain),
        TEST(the_notices_follow_any_history),
        TEST(a_flapping_verdict_is_damped_but_not_hidden),
        TEST(a_finding_is_new_worse_and_gone),
        TEST(a_flapping_finding_is_damped_but_not_hidden),
        TEST(a_muted_finding_is_silent_until_the_mute_ends),
        TEST(many_findings_of_a_kind_share_a_notice),
        TEST(names_stay_text),
        TEST(an_outbox_delivers_all_else_and_flags_what_is_out_of_order),
        TEST(a_split_brain_waits_for_no_retry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "probes/base/shared.h"
#include "probes/checks/client_scope.h"
#include "probes/checks/findings/clients.h"
#include "probes/history/schema_tables.h"
#include "probes/history/snapshot_codec.h"
#include "probes/jolokia/client_rows.h"
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

static const char STUCK[] = "consumer-stuck", HOARDING[] = "consumer-hoarding";
static const char LOOP[] = "reconnect-loop";
static const Millis SECONDS = SECOND, MINUTES = MINUTE;

static ClientConsumer consumer(const char *name, Number unacked, Number dequeued)
{
    return (ClientConsumer){{name, "tcp://10.0.0.7:4000", .protocol = "stomp"},
                            .id = name,
                            .destination = "q",
                            .prefetch = 1000,
                            .unacked = unacked,
                            .dispatched = unacked + dequeued,
                            .dequeued = dequeued,
                            .grouped = NO};
}

static Clients *clients_in(Recorded *recorded)
{
    Clients *clients = ARENA_NEW(test_arena(), Clients);
    clients->reading.asked = clients->reading.answered = recorded->snapshot.at;
    recorded->inventory.clients = clients;
    return clients;
}

static Recorded *poll_of(Millis now, ClientConsumer one, const ClientConsumer *peer)
{
    Recorded *recorded = recorded_at(now, 0);
    recorded_queue(recorded, "q", one.unacked)->kind = one.kind;
    Clients *clients = clients_in(recorded);
    *ARRAY_PUSH(test_arena(), clients->consumers) = one;
    if (peer)
        *ARRAY_PUSH(test_arena(), clients->consumers) = *peer;
    return recorded;
}

/* The earlier review goes through the history's encoding, as it does between two commands. */
static const Review *review_after(const Recorded *recorded, const Review *last)
{
    Review *stored = NULL;
    if (last) {
        Review with_run = *last;
        with_run.broker_id = "run 0";
        stored =
            record_decode(record_encode(test_arena(), &REVIEW_SCHEMA, &with_run), &REVIEW_SCHEMA);
    }
    const Review *review =
        recorded_review(recorded, &(RecentHistory){.last_poll = stored}, &CONSUMER_CHECKS);
    shared_release(stored);
    return review;
}

static const Review *review_of(ClientConsumer first, Millis later, ClientConsumer second,
                               const ClientConsumer *peer)
{
    return review_after(poll_of(HOUR + later, second, peer),
                        review_after(poll_of(HOUR, first, peer), NULL));
}

static const char *severity_of(const Review *review, const char *id)
{
    const Finding *finding = recorded_finding(review, id);
    return finding ? severity_name(finding->severity) : "none";
}

static const char *after_standing_still(ClientConsumer it)
{
    return severity_of(review_of(it, 61 * SECONDS, it, NULL), STUCK);
}

static void two_polls_prove_a_stuck_consumer(void **state)
{
    (void)state;
    ClientConsumer it = consumer("a", 5, 0);
    assert_outcome(review_after(poll_of(HOUR, it, NULL), NULL), STUCK, OUTCOME_NOT_CHECKED);
    assert_string_equal(severity_of(review_of(it, 59 * SECONDS, it, NULL), STUCK), "none");
    const Finding *finding = recorded_finding(review_of(it, 61 * SECONDS, it, NULL), STUCK);
    assert_string_equal(finding->summary, "Client a on 10.0.0.7 holds 5 messages of queue q, and "
                                          "has acknowledged none for 1m 01s");
    assert_contains(finding->evidence.items[0], "tcp://10.0.0.7:4000");
    assert_string_equal(finding->client, "a");
    assert_outcome(review_of(it, HOUR, consumer("a", 5, 1), NULL), STUCK, OUTCOME_PASSED);

    Recorded *restarted = poll_of(2 * (Millis)HOUR, it, NULL);
    restarted->inventory.broker_id = "another run";
    assert_null(recorded_finding(
        review_after(restarted, review_after(poll_of(HOUR, it, NULL), NULL)), STUCK));
}

static void one_poll_names_the_likeliest_and_does_not_pass(void **state)
{
    (void)state;
    ClientConsumer busy = consumer("busy", 900, 7), hung = consumer("hung", 5, 0);
    const Review *first = review_after(poll_of(HOUR, busy, &hung), NULL);
    assert_contains(first->checks.items[0].gap, "client hung on 10.0.0.7 holds 5 messages of q");

    ClientConsumer full = consumer("busy", 1000, 8);
    assert_outcome(review_of(busy, DAY, full, NULL), STUCK, OUTCOME_NOT_CHECKED);
    assert_outcome(review_of(busy, 5 * SECONDS, full, NULL), STUCK, OUTCOME_PASSED);
}

static void ordinary_clients_raise_no_warning(void **state)
{
    (void)state;
    const ClientConsumer plain = consumer("a", 40, 9);
    assert_string_equal(after_standing_still(plain), "warning");
    ClientConsumer own = plain, browser = plain, small_browser = plain, lazy = plain,
                   subscriber = plain;
    own.client.own = true;
    browser.pending = 300;
    small_browser.prefetch = 500;
    lazy.client.protocol = "openwire";
    subscriber.kind = DESTINATION_TOPIC;
    assert_string_equal(after_standing_still(own), "none");
    assert_string_equal(after_standing_still(browser), "none");
    assert_string_equal(after_standing_still(subscriber), "none");
    assert_string_equal(after_standing_still(small_browser), "info");
    assert_string_equal(after_standing_still(lazy), "info");
    subscriber.prefetch = lazy.prefetch = 40;
    assert_string_equal(after_standing_still(subscriber), "warning");
    assert_string_equal(after_standing_still(lazy), "warning");

    Recorded *paused = poll_of(2 * (Millis)HOUR, plain, NULL);
    paused->destinations[0].paused = YES;
    assert_outcome(review_after(paused, review_after(poll_of(HOUR, plain, NULL), NULL)), STUCK,
                   OUTCOME_PASSED);
}

static void a_batch_may_fill_for_a_while(void **state)
{
    (void)state;
    ClientConsumer first = consumer("a", 10, 100);
    const struct {
        Millis later;
        Number unacked;
        const char *severity;
    } CASES[] = {
        {2 * MINUTES, 50, "info"}, {2 * MINUTES, 101, "warning"}, {11 * MINUTES, 50, "warning"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(severity_of(review_of(first, CASES[i].later,
                                                  consumer("a", CASES[i].unacked, 100), NULL),
                                        STUCK),
                            CASES[i].severity);
}

static void hoarding_needs_a_peer_that_could_help(void **state)
{
    (void)state;
    const ClientConsumer first = consumer("a", 500, 0), slow = consumer("a", 480, 20);
    const ClientConsumer idle = consumer("b", 0, 0);
    assert_outcome(review_of(first, 2 * MINUTES, slow, &idle), HOARDING, OUTCOME_RAISED);
    assert_outcome(review_of(first, 30 * SECONDS, slow, &idle), HOARDING, OUTCOME_PASSED);
    assert_outcome(review_of(first, 2 * MINUTES, consumer("a", 500, 495), &idle), HOARDING,
                   OUTCOME_PASSED);
    ClientConsumer peers[] = {consumer("b", 1, 7), idle, idle, idle}, kinds[] = {slow, slow, slow};
    peers[1].selector = "region = 'EU'";
    peers[2].priority = -5;
    peers[3].client.own = true;
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        assert_outcome(review_of(first, 2 * MINUTES, slow, &peers[i]), HOARDING, OUTCOME_PASSED);
    kinds[0].exclusive = true;
    kinds[1].grouped = YES;
    kinds[2].grouped = TRI_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_outcome(review_of(first, 2 * MINUTES, kinds[i], &idle), HOARDING, OUTCOME_PASSED);
}

/* The model is a consumer whose every acknowledgement is known. A poll may come at any time. */
static void the_time_without_acks_is_never_overstated(void **state)
{
    (void)state;
    Random random = {15};
    const Review *review = NULL;
    Number unacked = 0, dequeued = 0, raised = 0;
    Millis moved_at = HOUR;
    for (Millis now = HOUR; now < 9 * (Millis)HOUR; now += 10 * SECONDS) {
        Number acked =
            random_below(&random, 8) ? 0 : (Number)random_below(&random, 30) % (unacked + 1);
        moved_at = acked || !unacked ? now : moved_at;
        dequeued += acked;
        unacked += (random_below(&random, 9) == 0) - acked;
        if (random_below(&random, 4))
            continue;
        review = review_after(poll_of(now, consumer("a", unacked, dequeued), NULL), review);
        const Holding *holding = review_holding(review, "a");
        assert_true(!holding == !unacked);
        assert_true(!holding || holding->unacked_since >= RECORDED_EPOCH + moved_at);
        raised += recorded_finding(review, STUCK) != NULL;
    }
    assert_true(raised > 10);
}

static const Clients *sight(const Clients *before, Millis now, const char *id, int port)
{
    Clients *clients = SHARED_NEW(Clients);
    Arena *arena = shared_arena(clients);
    clients->scope.connections = true;
    clients->reading.answered = now;
    if (id)
        *ARRAY_PUSH(arena, clients->connections) =
            (ClientConnection){.client = {arena_strdup(arena, id),
                                          .address = arena_printf(arena, "tcp://h:%d", port)}};
    client_rows_update_sightings(clients, before, now);
    shared_release(before);
    return clients;
}

static bool has_loop(const Clients *clients)
{
    Recorded *recorded = recorded_at(HOUR, 0);
    recorded->inventory.clients = clients;
    bool raised = recorded_finding(recorded_review(recorded, NULL, &CONNECTION_CHECKS), LOOP);
    shared_release(clients);
    return raised;
}

static void a_loop_is_one_id_on_many_ports(void **state)
{
    (void)state;
    const Clients *loop = NULL, *steady = NULL, *pooled = NULL, *rare = NULL;
    for (int i = 1; i <= 4; i++) {
        loop = sight(sight(loop, i * SECONDS, "a", i), i * SECONDS + 1, NULL, 0);
        steady = sight(steady, i * SECONDS, "a", 1);
        pooled = sight(pooled, i * SECONDS, arena_printf(test_arena(), "ID:%d", i), i);
        rare = sight(rare, 2 * MINUTES * i, "a", i);
    }
    assert_true(has_loop(loop));
    assert_false(has_loop(steady));
    assert_false(has_loop(pooled));
    assert_false(has_loop(rare));
}

static const Finding *after_refusals(const char *id, int minutes, Millis ago)
{
    Recorded *recorded = recorded_at(HOUR + ago, 0);
    for (int i = minutes; i--;)
        recorded_log(recorded, HOUR - i * MINUTES, EVENT_LOGIN_REFUSED,
                     arena_printf(test_arena(),
                                  "Failed to add Connection id=%s, clientId=a, b, "
                                  "clientIP=tcp://10.0.0.7:4000 due to it is already connected",
                                  id));
    return recorded_finding(recorded_review(recorded, NULL, &CONNECTION_CHECKS), LOOP);
}

static void refused_logins_are_a_loop_while_they_last(void **state)
{
    (void)state;
    assert_string_equal(after_refusals("ID:1", 3, 0)->summary,
                        "Client a, b on 10.0.0.7 keeps being refused at its login");
    assert_null(after_refusals("ID:1", 2, 0));
    assert_null(after_refusals("ID:1", 9, 3 * MINUTES));
    assert_null(after_refusals("ID:amqtop-1", 9, 0));
}

static size_t suspects(Destination queue)
{
    Inventory inventory = {.destinations = {&queue, .count = 1}};
    return client_scope_for_checks(test_arena(), &DEFAULT_THRESHOLDS, &(BrokerStats){0}, &inventory,
                                   NULL)
        .destinations.count;
}

static void only_suspect_queues_are_read(void **state)
{
    (void)state;
    Trend still = trend_of_level(test_arena(), (Trend){0}, 5, 5, 5 * SECONDS);
    Trend rising = trend_of_level(test_arena(), (Trend){0}, 0, 5, 5 * SECONDS);
    const Destination held = {
        .name = "q", .depth = 5, .in_flight = 5, .consumers = 1, .out = still, .growth = still};
    assert_int_equal(suspects(held), 1);
    Destination calm[] = {held, held, held, held, held};
    calm[0].out = rising;
    calm[1].growth = rising; /* it was empty at the last poll */
    calm[2].in_flight = 0;
    calm[3].consumers = 0;
    calm[4].paused = YES;
    for (size_t i = 0; i < COUNT_OF(calm); i++)
        assert_int_equal(suspects(calm[i]), 0);
    calm[0].consumers = 2; /* one of them may be stuck */
    assert_int_equal(suspects(calm[0]), 1);
}

static void addresses_limits_and_names(void **state)
{
    (void)state;
    static const char *const HOSTS[][2] = {
        {"tcp://10.0.0.7:51234", "10.0.0.7"},  {"tcp://[0:0:0:0:0:0:0:1]:80", "0:0:0:0:0:0:0:1"},
        {"tcp:///10.0.0.7:1", "10.0.0.7"},     {"vm://mq-a#4", "mq-a#4"},
        {"ws://app.example:9", "app.example"}, {"", ""}};
    for (size_t i = 0; i < COUNT_OF(HOSTS); i++)
        assert_string_equal(client_host(test_arena(), &(Client){.address = HOSTS[i][0]}),
                            HOSTS[i][1]);
    assert_int_equal(connection_limit("tcp://h:1?a=b&maximumConnections=1000&c=d"), 1000);
    assert_false(known(connection_limit("tcp://h:1?xmaximumConnections=5")));
    assert_string_equal(jmx_encode_part(test_arena(), "a:b,c'\"?=*>"), "a_b_c__&qe;&amp;&ast;>");

    ClientList list = {0};
    static const Client ALL[] = {{.id = "b"}, {.id = "a"}, {.id = "b"},
                                 {.id = "c"}, {.id = "d"}, {.id = "e"}};
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        *ARRAY_PUSH(test_arena(), list) = &ALL[i];
    assert_string_equal(client_list_title(test_arena(), list),
                        "client a, client b, client c and 2 more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_polls_prove_a_stuck_consumer),
        cmocka_unit_test(one_poll_names_the_likeliest_and_does_not_pass),
        cmocka_unit_test(ordinary_clients_raise_no_warning),
        cmocka_unit_test(a_batch_may_fill_for_a_while),
        cmocka_unit_test(hoarding_needs_a_peer_that_could_help),
        cmocka_unit_test(the_time_without_acks_is_never_overstated),
        cmocka_unit_test(a_loop_is_one_id_on_many_ports),
        cmocka_unit_test(refused_logins_are_a_loop_while_they_last),
        cmocka_unit_test(only_suspect_queues_are_read),
        cmocka_unit_test(addresses_limits_and_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

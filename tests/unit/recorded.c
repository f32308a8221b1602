#include "tests/unit/recorded.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/findings/review.h"
#include "tests/unit/unit.h"

Recorded *recorded_at(Millis now, Millis started)
{
    Recorded *it = ARENA_NEW(test_arena(), Recorded);
    const char *id = arena_printf(test_arena(), "run %lld", (long long)started);
    ListState current = {.known = true, .read_at = 1, .stale_at = SECOND};
    it->stats =
        (BrokerStats){.broker_id = id, .uptime_ms = now - started, .store_limit = 100LL << 30};
    it->inventory = (Inventory){.broker_id = id,
                                .has_destinations = true,
                                .has_subscriptions = true,
                                .has_transactions = true};
    it->inventory.subscriptions.items = it->subscriptions;
    it->store =
        (Store){.directory = ".", .label = "KahaDB", .journal_files = 1, .index_bytes = 1 << 16};
    it->catalog = (Catalog){.stores = {&it->store, 1},
                            .destinations_state = current,
                            .subscriptions_state = current,
                            .stores_state = current,
                            .inventories = {&it->inventory}};
    it->timeline.hosts[0].covered_since = RECORDED_EPOCH + started;
    it->snapshot = (Snapshot){
        .at = 1,
        .wall_at = RECORDED_EPOCH + now,
        .lock.acquired_at = RECORDED_EPOCH + started,
        .brokers = {{"mq-a", ROLE_ACTIVE, .pid = 100, .owns_lock = true, .stats = &it->stats},
                    {"mq-b", ROLE_STANDBY, .pid = 100}},
        .catalog = &it->catalog,
        .timeline = &it->timeline};
    return it;
}

Destination *recorded_queue(Recorded *recorded, const char *name, Number depth)
{
    Destination *queue = &recorded->destinations[recorded->catalog.destinations.count];
    *queue = (Destination){DESTINATION_QUEUE, name, .depth = depth, .enqueued = depth};
    *ARRAY_PUSH(test_arena(), recorded->catalog.destinations) = (DestinationRow){
        .destination = queue, .dlq = str_ends(name, "DLQ"), .store = &recorded->store};
    return queue;
}

Subscription *recorded_subscription(Recorded *recorded, Number pending)
{
    Destination *topic = recorded_queue(recorded, "t", pending);
    topic->kind = DESTINATION_TOPIC;
    topic->depth = UNKNOWN;
    Subscription *it = &recorded->subscriptions[recorded->inventory.subscriptions.count++];
    *it = (Subscription){"c", "n", "t", .online = NO, .pending = pending, .enqueued = pending};
    *ARRAY_PUSH(test_arena(), recorded->catalog.subscriptions) = (SubscriptionRow){0, it};
    return it;
}

void recorded_log(Recorded *recorded, Millis at, EventKind kind, const char *text)
{
    *ARRAY_PUSH(test_arena(), recorded->timeline.events) =
        event_new(kind, FROM_LOG, 0, RECORDED_EPOCH + at, text);
}

const Review *recorded_review(const Recorded *recorded, const RecentHistory *recent,
                              const CheckGroup *group)
{
    static const RecentHistory NO_PAST = {.covered_since = UNKNOWN};
    static const Observations UNREAD[PAIR_SIZE];
    static void *keeper;
    PairConfig pair = {.name = "pair", .thresholds = DEFAULT_THRESHOLDS};
    const Review *review = review_run_group(
        &(CheckInput){&pair, &recorded->snapshot, UNREAD, recent ? recent : &NO_PAST}, group);
    keeper = keeper ? keeper : shared_new(1);
    shared_keep(keeper, review);
    shared_release(review);
    return review;
}

RecentHistory *recorded_past(const Recorded *earlier, ...)
{
    RecentHistory *recent = ARENA_NEW(test_arena(), RecentHistory);
    va_list more;
    va_start(more, earlier);
    for (; earlier; earlier = va_arg(more, const Recorded *))
        *ARRAY_PUSH(test_arena(), recent->earlier) = &earlier->snapshot;
    va_end(more);
    return recent;
}

const Finding *recorded_finding(const Review *review, const char *id)
{
    FOR_EACH (const Finding, finding, review->findings)
        if (str_equal(finding->id, id))
            return finding;
    return NULL;
}

const CheckResult *recorded_result(const Review *review, const char *id)
{
    FOR_EACH (const CheckResult, check, review->checks)
        if (str_equal(check->id, id))
            return check;
    fatal("no such check");
}

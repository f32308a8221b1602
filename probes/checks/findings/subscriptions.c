/* Checks for durable subscriptions that consume nothing, and so keep all their messages in the
 * store.
 *
 * JMX does not report how long a subscription has been idle. So each review copies the times from
 * the previous poll, and keeps them for as long as the subscription's counters stand still. The
 * counters survive a disconnect, start at 0 with each broker start, and do not change when a
 * message expires. A subscriber that connects and finds no message leaves no trace in them, so only
 * time with messages pending proves that a subscription is orphaned. */
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/clients.h"

#include <assert.h>

/* Idle time is counted across a failover if the unobserved gap is at most this fraction of
 * `orphan_after`. */
enum { BRIEF_GAP_DIVISOR = 100 };

typedef struct {
    const Catalog *catalog;
    size_t broker;
    WallTime now;
    Millis orphan_after;
    ActiveTime active;
    const Review *last; /* NULL if no earlier poll saw the subscriptions */
    bool same_run;      /* the broker has not restarted since `last` */
} Poll;

static bool has_waiting(const Subscription *subscription)
{
    return subscription->pending > 0 || subscription->in_flight > 0;
}

static bool is_untouched(const Subscription *subscription)
{
    return subscription->dispatched == 0 && subscription->dequeued == 0;
}

/* The idleness of a subscription about which nothing earlier is known. */
static Idleness idleness_from_now(const Poll *poll, const Subscription *subscription)
{
    return (Idleness){
        .offline_since = subscription->online == NO ? poll->now : UNKNOWN,
        .unacked_since = has_waiting(subscription) ? poll->now : UNKNOWN,
        .dequeued = subscription->dequeued,
        .dispatched = subscription->dispatched,
        .pending = subscription->pending,
        .orphaned = subscription->online == YES ? NO : TRI_UNKNOWN,
    };
}

static void carry_times(Idleness *idleness, const Idleness *old)
{
    idleness->offline_since = old->offline_since;
    if (known(idleness->unacked_since) && known(old->unacked_since))
        idleness->unacked_since = old->unacked_since;
}

/* The subscription's enqueue count minus its topic's, or UNKNOWN. A positive result means that the
 * subscription had a backlog when the broker started. A negative one means that it has a selector,
 * or was created later. With 0 it may have been created at any time before the topic's first
 * message. */
static Number enqueued_beyond_topic(const Poll *poll, const Subscription *subscription)
{
    const DestinationRow *topic =
        subscription_topic_row(poll->catalog, &(SubscriptionRow){poll->broker, subscription});
    Number published = topic ? topic->destination->enqueued : UNKNOWN;
    return number_subtract(subscription->enqueued, published);
}

/* Dates an offline subscription from the counters of the broker's current run. `existed` means that
 * an earlier run had the subscription too. */
static void date_by_counters(const Poll *poll, const Subscription *subscription, bool existed,
                             Idleness *idleness)
{
    Number extra = enqueued_beyond_topic(poll, subscription);
    bool young = known(poll->active.since) && poll->now - poll->active.since <= poll->orphan_after;
    bool began_empty = known(extra) && extra <= 0 && !subscription->selector;
    if (young && (began_empty || subscription->dispatched > 0))
        idleness->orphaned = NO;
    if (!poll->active.proved || !is_untouched(subscription) || !(existed || extra > 0))
        return;
    idleness->offline_since = poll->active.since;
    if (has_waiting(subscription) && extra > 0)
        idleness->unacked_since = poll->active.since;
}

/* Between the last poll and the restart, the subscriber may have consumed everything without
 * leaving a trace. */
static bool is_idle_across_restart(const Poll *poll, const Subscription *subscription,
                                   const Idleness *old)
{
    assert(poll->last); /* `old` comes from it */
    bool brief =
        poll->now - poll->last->subscriptions_at <= poll->orphan_after / BRIEF_GAP_DIVISOR ||
        (poll->active.proved && poll->active.since - poll->last->subscriptions_at <=
                                    poll->orphan_after / BRIEF_GAP_DIVISOR);
    return known(old->offline_since) && is_untouched(subscription) &&
           subscription->pending >= old->pending && (brief || old->orphaned == YES);
}

static void date_offline(const Poll *poll, const Subscription *subscription, const Idleness *old,
                         Idleness *idleness)
{
    if (!old) {
        if (poll->last && poll->now - poll->last->subscriptions_at < poll->orphan_after)
            idleness->orphaned = NO; /* the subscription is new */
        else if (!poll->same_run)
            date_by_counters(poll, subscription, false, idleness);
    } else if (poll->same_run) {
        bool unchanged =
            known(old->offline_since) && old->dequeued == subscription->dequeued &&
            old->dispatched == subscription->dispatched &&
            old->pending <= subscription->enqueued; /* or else it was deleted and created again */
        if (unchanged)
            carry_times(idleness, old);
        idleness->orphaned = unchanged ? old->orphaned : NO;
    } else if (is_idle_across_restart(poll, subscription, old)) {
        carry_times(idleness, old);
        idleness->orphaned = old->orphaned;
    } else if (is_untouched(subscription)) {
        date_by_counters(poll, subscription, true, idleness);
    } else {
        idleness->orphaned = NO;
    }
}

/* Only pending messages prove that the subscriber did not connect. */
static Tristate is_orphaned(const Poll *poll, const Idleness *idleness)
{
    if (known(idleness->unacked_since) && poll->now - idleness->unacked_since > poll->orphan_after)
        return YES;
    bool long_offline = poll->now - idleness->offline_since > poll->orphan_after;
    return long_offline || idleness->orphaned == YES ? TRI_UNKNOWN : idleness->orphaned;
}

static Idleness update_idleness(const Poll *poll, const Subscription *subscription)
{
    const Idleness *old = review_idleness(poll->last, subscription->client_id, subscription->name);
    Idleness idleness = idleness_from_now(poll, subscription);
    if (!known(subscription->dequeued))
        return idleness;
    if (subscription->online == NO) {
        date_offline(poll, subscription, old, &idleness);
        idleness.orphaned = is_orphaned(poll, &idleness);
    } else if (old && poll->same_run && !known(old->offline_since) &&
               old->dequeued == subscription->dequeued) {
        carry_times(&idleness, old);
    }
    return idleness;
}

static void add_idleness(CheckRun *run, Idleness idleness, const char *client_id, const char *name)
{
    idleness.client_id = arena_strdup(run->arena, client_id);
    idleness.name = arena_strdup(run->arena, name);
    *ARRAY_PUSH(run->arena, run->review->subscriptions) = idleness;
}

/* Fills the review's subscriptions from the broker's inventory, in the same order. */
static void track_idleness(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->snapshot;
    const Inventory *inventory = snapshot->catalog->inventories[broker];
    const Review *last = run->recent->last_poll;
    Poll poll = {
        .catalog = snapshot->catalog,
        .broker = broker,
        .now = snapshot->wall_at,
        .orphan_after = run->thresholds->orphan_after,
        .active = active_time_of(run, broker),
        .last = last && last->broker_id ? last : NULL,
        .same_run = last && str_equal(last->broker_id, inventory->broker_id),
    };
    run->review->broker_id = arena_strdup(run->arena, inventory->broker_id);
    run->review->subscriptions_at = poll.now;
    FOR_EACH (const Subscription, subscription, inventory->subscriptions)
        add_idleness(run, update_idleness(&poll, subscription), subscription->client_id,
                     subscription->name);
}

/* Keeps the times for the next review, when this review cannot see the subscriptions. */
static void copy_last_idleness(CheckRun *run)
{
    const Review *last = run->recent->last_poll;
    run->review->subscriptions_at = last ? last->subscriptions_at : UNKNOWN;
    if (!last)
        return;
    run->review->broker_id = arena_strdup(run->arena, last->broker_id);
    FOR_EACH (const Idleness, old, last->subscriptions)
        add_idleness(run, *old, old->client_id, old->name);
}

typedef struct {
    const Subscription *subscription;
    const Idleness *idleness;
    const char *subject;
    ActiveTime active;      /* of the subscription's broker */
    const Clients *clients; /* of that broker; or NULL */
} Subscriber;

/* Returns the broker whose subscriptions can be checked; or NO_BROKER, and reports the gap. */
static size_t choose_broker(CheckRun *run)
{
    const Catalog *catalog = run->snapshot->catalog;
    if (!require_list(run, &catalog->subscriptions_state))
        return NO_BROKER;
    if (catalog->inventories[0] && catalog->inventories[1]) {
        check_skip(run, "both brokers are active, and a subscriber may use either");
        return NO_BROKER;
    }
    if (catalog->subscriptions_state.note)
        check_unavailable(run, "%s", catalog->subscriptions_state.note);
    return catalog->inventories[0] ? 0 : 1;
}

static void for_each_subscriber(CheckRun *run, size_t broker,
                                void (*visit)(CheckRun *, const Subscriber *))
{
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    ActiveTime active = active_time_of(run, broker);
    Arena *scratch = arena_new();
    FOR_EACH (const Subscription, subscription, inventory->subscriptions) {
        Subscriber subscriber = {
            subscription, review_idleness(run->review, subscription->client_id, subscription->name),
            arena_printf(scratch, "%s:%s", subscription->client_id, subscription->name), active,
            clients_of(run, broker)};
        if (subscription->online == TRI_UNKNOWN || !known(subscription->dequeued) ||
            !known(subscription->pending))
            check_unavailable(run, "Jolokia returned no figures for %s", subscriber.subject);
        else
            visit(run, &subscriber);
    }
    arena_free(scratch);
}

static Millis age(const CheckRun *run, WallTime since)
{
    return known(since) ? run->snapshot->wall_at - since : UNKNOWN;
}

static void add_subscription_evidence(CheckRun *run, const Subscriber *subscriber)
{
    const Subscription *subscription = subscriber->subscription;
    run->finding->measure = (double)subscription->pending +
                            (subscription->in_flight > 0 ? (double)subscription->in_flight : 0);
    add_evidence(run, "client %s, subscription %s, topic %s", subscription->client_id,
                 subscription->name, subscription->topic ? subscription->topic : "unknown");
    add_evidence(run, "%s pending, %s in flight; %s acknowledged since the broker started",
                 count_text(run, subscription->pending), count_text(run, subscription->in_flight),
                 count_text(run, subscription->dequeued));
}

static void describe_orphan(CheckRun *run, const Subscriber *subscriber)
{
    add_subscription_evidence(run, subscriber);
    const char *names[] = {subscriber->subscription->client_id, subscriber->subscription->name};
    set_advice(run, advice_with(run, "Ask its owner. " SUBSCRIPTION_COMMAND,
                                (Strings){names, .count = 2}));
}

static void raise_orphan(CheckRun *run, const Subscriber *subscriber)
{
    WallTime since = subscriber->idleness->offline_since;
    finding_raise(run, SEVERITY_WARNING, subscriber->subject,
                  "Subscription %s is offline with %s pending, and has consumed none for %s",
                  subscriber->subject, messages_text(run, subscriber->subscription->pending),
                  duration_text(run, age(run, since)));
    describe_orphan(run, subscriber);
    add_evidence(run, "never seen online, nor given a message, since %s", date_text(run, since));
    if (since <= subscriber->active.since + SECOND)
        add_evidence(run, "no message has been dispatched to it since this broker became "
                          "active; JMX does not report when it was created or last connected");
}

static void raise_possible_orphan(CheckRun *run, const Subscriber *subscriber, const char *sign,
                                  const char *why_unproved)
{
    finding_raise(run, SEVERITY_INFO, subscriber->subject,
                  "Subscription %s may be an orphan: it is offline, %s", subscriber->subject, sign);
    describe_orphan(run, subscriber);
    add_evidence(run, "not proved: %s", why_unproved);
}

static void check_offline(CheckRun *run, const Subscriber *subscriber)
{
    const Subscription *subscription = subscriber->subscription;
    const Idleness *idleness = subscriber->idleness;
    if (idleness->orphaned == NO)
        return;
    Millis limit = run->thresholds->orphan_after;
    ActiveTime active = subscriber->active;
    if (idleness->orphaned == YES)
        raise_orphan(run, subscriber);
    else if (age(run, idleness->offline_since) > limit)
        raise_possible_orphan(
            run, subscriber,
            arena_printf(run->arena, "with no sign of life for %s",
                         duration_text(run, age(run, idleness->offline_since))),
            "for some of that time nothing was pending, so a connection would have left no trace");
    else if (subscription->dispatched == 0 && subscription->pending > 0 &&
             age(run, active.since) > limit)
        raise_possible_orphan(
            run, subscriber, "and this broker has given it none of its messages",
            active.proved       ? "it may have been created since the broker started"
            : run->pair->single ? "the broker may have been opening its store for some of that time"
                                : "the broker may have been a standby for some of that time");
    else if (!run->result->gap)
        check_skip(run, "JMX has no offline time, and %s has been watched for less than %s",
                   subscriber->subject, duration_text(run, limit));
}

/* This check must run first: it fills the review's subscriptions, which check_stalls() reads. */
static void check_orphans(CheckRun *run)
{
    size_t broker = choose_broker(run);
    if (broker == NO_BROKER) {
        copy_last_idleness(run);
        return;
    }
    track_idleness(run, broker);
    for_each_subscriber(run, broker, check_offline);
}

static void check_online(CheckRun *run, const Subscriber *subscriber)
{
    const Subscription *subscription = subscriber->subscription;
    Millis waited = age(run, subscriber->idleness->unacked_since);
    if (subscription->online != YES || !known(waited))
        return;
    if (waited > run->thresholds->unacked_after) {
        finding_raise(run, SEVERITY_WARNING, subscriber->subject,
                      "Subscription %s is online, and has acknowledged none of its messages for %s",
                      subscriber->subject, duration_text(run, waited));
        add_subscription_evidence(run, subscriber);
        const ClientConnection *connection =
            subscriber->clients
                ? clients_find_connection(subscriber->clients, subscription->client_id)
                : NULL;
        if (connection)
            add_evidence(run, "its subscriber is %s",
                         client_title(run->arena, &connection->client));
    } else if (!run->result->gap && (subscription->dequeued == 0 || !run->recent->last_poll)) {
        check_skip(run, "%s has messages, and has been watched for less than %s",
                   subscriber->subject, duration_text(run, run->thresholds->unacked_after));
    }
}

static void check_stalls(CheckRun *run)
{
    size_t broker = choose_broker(run);
    if (broker != NO_BROKER)
        for_each_subscriber(run, broker, check_online);
}

static const Check CHECKS[] = {
    {"orphaned-subscription", .run = check_orphans,
     .cause = "The subscriber's application was retired, or changed its client id or subscription "
              "name. The store keeps every message for the subscription, and those messages pin "
              "their journal files."},
    {"stalled-subscription", .run = check_stalls,
     .cause = "The subscriber is hung, or never acknowledges or commits what it receives.",
     .advice =
         "Take a thread dump of the subscriber, check its acknowledgement mode, and restart it."},
};

const CheckGroup SUBSCRIPTION_CHECKS = CHECK_GROUP(CHECKS);

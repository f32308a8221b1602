/* Durable subscriptions that take no messages, and so keep them all in the store. */
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/check_util.h"

/* A takeover that hides no more than this part of `orphan_after` does not break a watch. */
enum { BRIEF_PARTS = 100 };

typedef struct {
    const Catalog *catalog;
    size_t broker;
    WallTime now;
    Millis orphan_after;
    ActiveTime service;
    const Review *last; /* NULL if no look has seen the subscriptions */
    bool same_run;      /* of the broker, as at the last look */
} Look;

static bool has_waiting(const Subscription *subscription)
{
    return subscription->pending > 0 || subscription->in_flight > 0;
}

static bool is_untouched(const Subscription *subscription)
{
    return subscription->dispatched == 0 && subscription->dequeued == 0;
}

/* Knowing nothing but what is seen now. */
static Idleness begin(const Look *look, const Subscription *subscription)
{
    return (Idleness){
        .offline_since = subscription->online == NO ? look->now : UNKNOWN,
        .unacked_since = has_waiting(subscription) ? look->now : UNKNOWN,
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

/* How many more messages it has had than its topic, or UNKNOWN. More: it had a backlog when the
 * broker started. Fewer: it has a selector, or was made since. As many: it may have been made at
 * any time before the topic's first message. */
static Number surplus(const Look *look, const Subscription *subscription)
{
    const DestinationRow *topic =
        subscription_topic_row(look->catalog, &(SubscriptionRow){look->broker, subscription});
    Number published = topic ? topic->destination->enqueued : UNKNOWN;
    return number_add(subscription->enqueued, number_multiply(published, -1));
}

/* What this run of the broker shows of an offline one. `existed` if an earlier run had it. */
static void date_by_counters(const Look *look, const Subscription *subscription, bool existed,
                             Idleness *idleness)
{
    Number extra = surplus(look, subscription);
    bool young =
        known(look->service.since) && look->now - look->service.since <= look->orphan_after;
    bool began_empty = known(extra) && extra <= 0 && !subscription->selector;
    if (young && (began_empty || subscription->dispatched > 0))
        idleness->orphaned = NO;
    if (!look->service.proved || !is_untouched(subscription) || !(existed || extra > 0))
        return;
    idleness->offline_since = look->service.since;
    if (has_waiting(subscription) && extra > 0)
        idleness->unacked_since = look->service.since;
}

/* Between the last look and the restart it may have taken everything, and left no trace. */
static bool is_idle_across_restart(const Look *look, const Subscription *subscription,
                                   const Idleness *old)
{
    bool brief = look->now - look->last->subscriptions_at <= look->orphan_after / BRIEF_PARTS ||
                 (look->service.proved && look->service.since - look->last->subscriptions_at <=
                                              look->orphan_after / BRIEF_PARTS);
    return known(old->offline_since) && is_untouched(subscription) &&
           subscription->pending >= old->pending && (brief || old->orphaned == YES);
}

static void date_offline(const Look *look, const Subscription *subscription, const Idleness *old,
                         Idleness *idleness)
{
    if (!old) {
        if (look->last && look->now - look->last->subscriptions_at < look->orphan_after)
            idleness->orphaned = NO; /* it is new */
        else if (!look->same_run)
            date_by_counters(look, subscription, false, idleness);
    } else if (look->same_run) {
        bool still =
            known(old->offline_since) && old->dequeued == subscription->dequeued &&
            old->dispatched == subscription->dispatched &&
            old->pending <= subscription->enqueued; /* else it was deleted and made again */
        if (still)
            carry_times(idleness, old);
        idleness->orphaned = still ? old->orphaned : NO;
    } else if (is_idle_across_restart(look, subscription, old)) {
        carry_times(idleness, old);
        idleness->orphaned = old->orphaned;
    } else if (is_untouched(subscription)) {
        date_by_counters(look, subscription, true, idleness);
    } else {
        idleness->orphaned = NO;
    }
}

/* Only messages that wait for it prove that it did not call. */
static Tristate judge_orphan(const Look *look, const Idleness *idleness)
{
    if (known(idleness->unacked_since) && look->now - idleness->unacked_since > look->orphan_after)
        return YES;
    bool long_unseen = look->now - idleness->offline_since > look->orphan_after;
    return long_unseen || idleness->orphaned == YES ? TRI_UNKNOWN : idleness->orphaned;
}

static Idleness follow(const Look *look, const Subscription *subscription)
{
    const Idleness *old =
        look->last ? review_idleness(look->last, subscription->client_id, subscription->name)
                   : NULL;
    Idleness idleness = begin(look, subscription);
    if (!known(subscription->dequeued))
        return idleness;
    if (subscription->online == NO) {
        date_offline(look, subscription, old, &idleness);
        idleness.orphaned = judge_orphan(look, &idleness);
    } else if (old && look->same_run && !known(old->offline_since) &&
               old->dequeued == subscription->dequeued) {
        carry_times(&idleness, old);
    }
    return idleness;
}

static void keep(CheckRun *run, Idleness idleness, const char *client_id, const char *name)
{
    idleness.client_id = arena_strdup(run->arena, client_id);
    idleness.name = arena_strdup(run->arena, name);
    *ARRAY_PUSH(run->arena, run->review->subscriptions) = idleness;
}

static void idleness_follow(CheckRun *run, size_t broker)
{
    const Snapshot *snapshot = run->input->snapshot;
    const Inventory *inventory = snapshot->catalog->inventories[broker];
    const Review *last = run->input->recent->last_poll;
    Look look = {
        .catalog = snapshot->catalog,
        .broker = broker,
        .now = snapshot->wall_at,
        .orphan_after = run->thresholds->orphan_after,
        .service = survey_service(run, broker),
        .last = last && last->broker_id ? last : NULL,
        .same_run = last && str_equal(last->broker_id, inventory->broker_id),
    };
    run->review->broker_id = arena_strdup(run->arena, inventory->broker_id);
    run->review->subscriptions_at = look.now;
    FOR_EACH (const Subscription, subscription, inventory->subscriptions)
        keep(run, follow(&look, subscription), subscription->client_id, subscription->name);
}

static void idleness_carry(CheckRun *run)
{
    const Review *last = run->input->recent->last_poll;
    run->review->subscriptions_at = last ? last->subscriptions_at : UNKNOWN;
    if (!last)
        return;
    run->review->broker_id = arena_strdup(run->arena, last->broker_id);
    FOR_EACH (const Idleness, old, last->subscriptions)
        keep(run, *old, old->client_id, old->name);
}

typedef struct {
    const Subscription *subscription;
    const Idleness *idleness;
    const char *subject;
    ActiveTime service; /* of its broker */
} Subscriber;

/* The broker whose subscriptions can be judged; else PAIR_SIZE, and the gap is reported. */
static size_t choose_broker(CheckRun *run)
{
    const Catalog *catalog = run->input->snapshot->catalog;
    if (!audit_has_list(run, &catalog->subscriptions_state))
        return PAIR_SIZE;
    if (catalog->inventories[0] && catalog->inventories[1]) {
        check_skip(run, "both brokers serve, and a subscriber may use either");
        return PAIR_SIZE;
    }
    if (catalog->subscriptions_state.note)
        check_unavailable(run, "%s", catalog->subscriptions_state.note);
    return catalog->inventories[0] ? 0 : 1;
}

static void each_subscriber(CheckRun *run, size_t broker,
                            void (*judge)(CheckRun *, const Subscriber *))
{
    const Inventory *inventory = run->input->snapshot->catalog->inventories[broker];
    ActiveTime service = survey_service(run, broker);
    Arena *scratch = arena_new();
    FOR_EACH (const Subscription, it, inventory->subscriptions) {
        Subscriber subscriber = {it, review_idleness(run->review, it->client_id, it->name),
                                 arena_printf(scratch, "%s:%s", it->client_id, it->name), service};
        if (it->online == TRI_UNKNOWN || !known(it->dequeued) || !known(it->pending))
            check_unavailable(run, "Jolokia gave no figures for %s", subscriber.subject);
        else
            judge(run, &subscriber);
    }
    arena_free(scratch);
}

static Millis age(const CheckRun *run, WallTime since)
{
    return known(since) ? run->input->snapshot->wall_at - since : UNKNOWN;
}

static void describe(CheckRun *run, Finding *finding, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    finding->measure = (double)it->pending + (it->in_flight > 0 ? (double)it->in_flight : 0);
    finding_add_evidence(run, finding, "client %s, subscription %s, topic %s", it->client_id,
                         it->name, it->topic ? it->topic : "unknown");
    finding_add_evidence(run, finding,
                         "%s pending, %s in flight; %s acknowledged since the broker started",
                         audit_count(run, it->pending), audit_count(run, it->in_flight),
                         audit_count(run, it->dequeued));
}

static void advise_on_orphan(CheckRun *run, Finding *finding, const Subscription *subscription)
{
    const char *names[] = {subscription->client_id, subscription->name};
    finding_advise(run, finding, "Ask its owner. " SUBSCRIPTION_COMMAND,
                   (Strings){names, .count = 2});
}

static void raise_orphan(CheckRun *run, const Subscriber *subscriber)
{
    WallTime since = subscriber->idleness->offline_since;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, subscriber->subject,
                      "Subscription %s is offline with %s pending, and has taken none for %s",
                      subscriber->subject, survey_messages(run, subscriber->subscription->pending),
                      audit_duration(run, age(run, since)));
    describe(run, finding, subscriber);
    advise_on_orphan(run, finding, subscriber->subscription);
    finding_add_evidence(run, finding, "never seen online, nor given a message, since %s",
                         audit_date(run, since));
    if (since <= subscriber->service.since + SECOND)
        finding_add_evidence(
            run, finding,
            "it has been given nothing since this broker began to serve; JMX does not "
            "tell when it was made or last connected");
}

static void raise_suspect(CheckRun *run, const Subscriber *subscriber, const char *sign,
                          const char *doubt)
{
    Finding *finding = finding_raise(run, SEVERITY_INFO, subscriber->subject,
                                     "Subscription %s may be an orphan: it is offline, %s",
                                     subscriber->subject, sign);
    describe(run, finding, subscriber);
    advise_on_orphan(run, finding, subscriber->subscription);
    finding_add_evidence(run, finding, "not proved: %s", doubt);
}

static void judge_offline(CheckRun *run, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    const Idleness *idleness = subscriber->idleness;
    if (idleness->orphaned == NO)
        return;
    Millis limit = run->thresholds->orphan_after;
    ActiveTime service = subscriber->service;
    if (idleness->orphaned == YES)
        raise_orphan(run, subscriber);
    else if (age(run, idleness->offline_since) > limit)
        raise_suspect(run, subscriber,
                      arena_printf(run->arena, "with no sign of life for %s",
                                   audit_duration(run, age(run, idleness->offline_since))),
                      "for some of that time nothing was pending, so a visit left no trace");
    else if (it->dispatched == 0 && it->pending > 0 && age(run, service.since) > limit)
        raise_suspect(run, subscriber, "and this broker has given it none of its messages",
                      service.proved ? "it may have been made since the broker started"
                                     : "the broker may have been a standby for some of that time");
    else if (!run->result->gap)
        check_skip(run, "JMX has no offline time, and %s has been watched for less than %s",
                   subscriber->subject, audit_duration(run, limit));
}

/* It comes first in the group, and fills the review's subscriptions for the other. */
static void check_orphans(CheckRun *run)
{
    size_t broker = choose_broker(run);
    if (broker == PAIR_SIZE) {
        idleness_carry(run);
        return;
    }
    idleness_follow(run, broker);
    each_subscriber(run, broker, judge_offline);
}

static void judge_online(CheckRun *run, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    Millis waited = age(run, subscriber->idleness->unacked_since);
    if (it->online != YES || !known(waited))
        return;
    if (waited > run->thresholds->unacked_after) {
        Finding *finding = finding_raise(
            run, SEVERITY_WARNING, subscriber->subject,
            "Subscription %s is online, and has acknowledged none of its messages for %s",
            subscriber->subject, audit_duration(run, waited));
        describe(run, finding, subscriber);
    } else if (!run->result->gap && (it->dequeued == 0 || !run->input->recent->last_poll)) {
        check_skip(run, "%s has messages, and has been watched for less than %s",
                   subscriber->subject, audit_duration(run, run->thresholds->unacked_after));
    }
}

static void check_stalls(CheckRun *run)
{
    size_t broker = choose_broker(run);
    if (broker < PAIR_SIZE)
        each_subscriber(run, broker, judge_online);
}

static const Check CHECKS[] = {
    {"orphaned-subscription", check_orphans,
     "Its application was retired, or changed its client id or subscription name. The store keeps "
     "every message for it, and the journal files that they are in.",
     NULL},
    {"stalled-subscription", check_stalls,
     "The subscriber is hung, or never acknowledges or commits what it receives.",
     "Take a thread dump of the subscriber, check its acknowledgement mode, and restart it."},
};

const CheckGroup SUBSCRIPTION_CHECKS = CHECK_GROUP(CHECKS);

#include "probes/checks/findings/idleness.h"

#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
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

void idleness_follow(CheckRun *run, size_t broker)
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

void idleness_carry(CheckRun *run)
{
    const Review *last = run->input->recent->last_poll;
    run->review->subscriptions_at = last ? last->subscriptions_at : UNKNOWN;
    if (!last)
        return;
    run->review->broker_id = arena_strdup(run->arena, last->broker_id);
    FOR_EACH (const Idleness, old, last->subscriptions)
        keep(run, *old, old->client_id, old->name);
}

/* Durable subscriptions that take no messages, and so keep them all in the store. */
#include "probes/checks/backlog.h"
#include "probes/checks/groups.h"
#include "probes/checks/idleness.h"
#include "probes/checks/survey.h"

typedef struct {
    const Subscription *subscription;
    const Idleness *idleness;
    const char *subject;
    Service service; /* of its broker */
} Subscriber;

/* The broker whose subscriptions can be judged; else PAIR_SIZE, and the gap is reported. */
static size_t choose_broker(Audit *audit)
{
    const Catalog *catalog = audit->facts->snapshot->catalog;
    if (!audit_has_list(audit, &catalog->subscriptions_state))
        return PAIR_SIZE;
    if (catalog->inventories[0] && catalog->inventories[1]) {
        audit_skip(audit, "both brokers serve, and a subscriber may use either");
        return PAIR_SIZE;
    }
    if (catalog->subscriptions_state.note)
        audit_blind(audit, "%s", catalog->subscriptions_state.note);
    return catalog->inventories[0] ? 0 : 1;
}

static void each_subscriber(Audit *audit, size_t broker, void (*judge)(Audit *, const Subscriber *))
{
    const Inventory *inventory = audit->facts->snapshot->catalog->inventories[broker];
    Service service = survey_service(audit, broker);
    Arena *scratch = arena_new();
    FOR_EACH (const Subscription, it, inventory->subscriptions) {
        Subscriber subscriber = {it, review_idleness(audit->review, it->client_id, it->name),
                                 arena_printf(scratch, "%s:%s", it->client_id, it->name), service};
        if (it->online == UNSEEN || !known(it->dequeued) || !known(it->pending))
            audit_blind(audit, "Jolokia gave no figures for %s", subscriber.subject);
        else
            judge(audit, &subscriber);
    }
    arena_free(scratch);
}

static Millis age(const Audit *audit, WallTime since)
{
    return known(since) ? audit->facts->snapshot->wall_at - since : UNKNOWN;
}

static void describe(Audit *audit, Finding *finding, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    finding->measure = (double)it->pending + (it->in_flight > 0 ? (double)it->in_flight : 0);
    audit_evidence(audit, finding, "client %s, subscription %s, topic %s", it->client_id, it->name,
                   it->topic ? it->topic : "unknown");
    audit_evidence(audit, finding,
                   "%s pending, %s in flight; %s acknowledged since the broker started",
                   audit_count(audit, it->pending), audit_count(audit, it->in_flight),
                   audit_count(audit, it->dequeued));
}

static void advise_on_orphan(Audit *audit, Finding *finding, const Subscription *subscription)
{
    const char *names[] = {subscription->client_id, subscription->name};
    audit_advise(audit, finding, "Ask its owner. " SUBSCRIPTION_COMMAND,
                 (Strings){names, .count = 2});
}

static void raise_orphan(Audit *audit, const Subscriber *subscriber)
{
    WallTime since = subscriber->idleness->offline_since;
    Finding *finding =
        audit_raise(audit, SEVERITY_WARNING, subscriber->subject,
                    "Subscription %s is offline with %s pending, and has taken none for %s",
                    subscriber->subject, survey_messages(audit, subscriber->subscription->pending),
                    audit_duration(audit, age(audit, since)));
    describe(audit, finding, subscriber);
    advise_on_orphan(audit, finding, subscriber->subscription);
    audit_evidence(audit, finding, "never seen online, nor given a message, since %s",
                   audit_date(audit, since));
    if (since <= subscriber->service.since + SECOND)
        audit_evidence(audit, finding,
                       "it has been given nothing since this broker began to serve; JMX does not "
                       "tell when it was made or last connected");
}

static void raise_suspect(Audit *audit, const Subscriber *subscriber, const char *sign,
                          const char *doubt)
{
    Finding *finding = audit_raise(audit, SEVERITY_INFO, subscriber->subject,
                                   "Subscription %s may be an orphan: it is offline, %s",
                                   subscriber->subject, sign);
    describe(audit, finding, subscriber);
    advise_on_orphan(audit, finding, subscriber->subscription);
    audit_evidence(audit, finding, "not proved: %s", doubt);
}

static void judge_offline(Audit *audit, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    const Idleness *idleness = subscriber->idleness;
    if (idleness->orphaned == NO)
        return;
    Millis limit = audit->limits->orphan_after;
    Service service = subscriber->service;
    if (idleness->orphaned == YES)
        raise_orphan(audit, subscriber);
    else if (age(audit, idleness->offline_since) > limit)
        raise_suspect(audit, subscriber,
                      arena_printf(audit->arena, "with no sign of life for %s",
                                   audit_duration(audit, age(audit, idleness->offline_since))),
                      "for some of that time nothing was pending, so a visit left no trace");
    else if (it->dispatched == 0 && it->pending > 0 && age(audit, service.since) > limit)
        raise_suspect(audit, subscriber, "and this broker has given it none of its messages",
                      service.proved ? "it may have been made since the broker started"
                                     : "the broker may have been a standby for some of that time");
    else if (!audit->result->gap)
        audit_skip(audit, "JMX has no offline time, and %s has been watched for less than %s",
                   subscriber->subject, audit_duration(audit, limit));
}

/* It comes first in the group, and fills the review's subscriptions for the other. */
static void check_orphans(Audit *audit)
{
    size_t broker = choose_broker(audit);
    if (broker == PAIR_SIZE) {
        idleness_carry(audit);
        return;
    }
    idleness_follow(audit, broker);
    each_subscriber(audit, broker, judge_offline);
}

static void judge_online(Audit *audit, const Subscriber *subscriber)
{
    const Subscription *it = subscriber->subscription;
    Millis waited = age(audit, subscriber->idleness->unacked_since);
    if (it->online != YES || !known(waited))
        return;
    if (waited > audit->limits->unacked_after) {
        Finding *finding = audit_raise(
            audit, SEVERITY_WARNING, subscriber->subject,
            "Subscription %s is online, and has acknowledged none of its messages for %s",
            subscriber->subject, audit_duration(audit, waited));
        describe(audit, finding, subscriber);
    } else if (!audit->result->gap && (it->dequeued == 0 || !audit->facts->past->last_look)) {
        audit_skip(audit, "%s has messages, and has been watched for less than %s",
                   subscriber->subject, audit_duration(audit, audit->limits->unacked_after));
    }
}

static void check_stalls(Audit *audit)
{
    size_t broker = choose_broker(audit);
    if (broker < PAIR_SIZE)
        each_subscriber(audit, broker, judge_online);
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

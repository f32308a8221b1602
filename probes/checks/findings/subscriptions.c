/* Durable subscriptions that take no messages, and so keep them all in the store. */
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/check_util.h"
#include "probes/checks/findings/groups.h"
#include "probes/checks/findings/idleness.h"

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

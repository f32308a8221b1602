/* Checks for consumers that keep messages from being processed.
 *
 * JMX does not report when a consumer last acknowledged. So each review copies that time from the
 * previous poll, and keeps it for as long as the consumer's dequeue count stands still. A consumer
 * gets rid of a message only by a dequeue, so two polls with the same count prove the whole time
 * between them, even if different commands made them. */

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/findings/clients.h"

enum {
    BROWSER_PREFETCH = 500, /* the Java client's default for a QueueBrowser */
    BROWSER_PAGE = 400,     /* the broker's default for maxBrowsePageSize */
    LAZY_ACK_PERCENT = 65,  /* optimizeAcknowledge and DUPS_OK wait for up to this much prefetch */
    MAX_CITED = 5,
};

/* The consumers of one destination. */
typedef struct {
    CheckRun *run;
    const Clients *clients;
    size_t broker;
    WallTime now; /* when they were read */
    Peers peers;
    const Destination *destination; /* NULL for a wildcard, a list or a temporary destination */
} Group;

static void for_each_group(CheckRun *run, size_t broker, const Clients *clients,
                           void (*visit)(const Group *group))
{
    const Snapshot *snapshot = run->snapshot;
    Group group = {run, clients, broker, .now = snapshot->wall_at};
    group.now -= snapshot->at - clients->reading.asked;
    while (clients_next_peers(clients, &group.peers)) {
        const ClientConsumer *first = group.peers.items;
        const DestinationRow *row =
            catalog_destination(snapshot->catalog, broker, first->kind, first->destination);
        group.destination = row ? row->destination : NULL;
        if (!row || !(row->destination->advisory || row->destination->paused == YES))
            visit(&group);
    }
}

/* Another amqtop may have saved a reading that is newer than this one, and then the counters seem
 * to have gone back. Otherwise that means a new subscription, after a reconnect. */
static Holding continue_holding(const Holding *old, const ClientConsumer *consumer, WallTime now)
{
    Holding holding = {consumer->id,
                       consumer->dispatched,
                       consumer->dequeued,
                       now,
                       now,
                       .mark = number_add(consumer->dequeued, consumer->unacked),
                       .marked_at = now};
    if (!old || old->unacked_since <= 0 || old->given_at <= 0 || old->marked_at <= 0 ||
        (consumer->dispatched < old->dispatched && now > old->given_at))
        return holding;
    if (consumer->dequeued == old->dequeued)
        holding.unacked_since = old->unacked_since;
    if (consumer->dispatched <= old->dispatched) {
        holding.dispatched = old->dispatched;
        holding.given_at = old->given_at;
    }
    if (consumer->dequeued < old->mark) {
        holding.mark = old->mark;
        holding.marked_at = old->marked_at;
    }
    return holding;
}

static bool has_room(const ClientConsumer *consumer)
{
    return consumer->unacked < consumer->prefetch;
}

/* JMX shows a browser as a consumer. Only a browser of a queue has messages pending, because the
 * broker gives it a whole page at once. */
static bool is_browser(const ClientConsumer *consumer)
{
    return consumer->kind == DESTINATION_QUEUE && consumer->pending >= HOARDED_MESSAGES;
}

static bool looks_like_browser(const ClientConsumer *consumer)
{
    return consumer->kind == DESTINATION_QUEUE &&
           ((consumer->prefetch == BROWSER_PREFETCH && consumer->dispatched <= BROWSER_PAGE) ||
            (consumer->dispatched == BROWSER_PAGE && has_room(consumer)));
}

/* On a queue, optimizeAcknowledge sends its acknowledgements when the next message arrives. On a
 * topic, DUPS_OK waits until enough have arrived. */
static bool may_acknowledge_lazily(const ClientConsumer *consumer, const Holding *holding)
{
    return str_equal(consumer->client.protocol, "openwire") &&
           (double)consumer->unacked * 100 < (double)consumer->prefetch * LAZY_ACK_PERCENT &&
           (consumer->kind == DESTINATION_TOPIC ||
            (consumer->dequeued > 0 && holding->given_at <= holding->unacked_since));
}

/* Within a transaction, the broker goes past the prefetch only as the consumer takes messages. */
static bool may_fill_a_batch(const Group *group, const ClientConsumer *consumer,
                             const Holding *holding)
{
    const Thresholds *thresholds = group->run->thresholds;
    const ClientConnection *connection =
        clients_find_connection(group->clients, consumer->client.id);
    bool receives = holding->given_at > holding->unacked_since &&
                    group->now - holding->given_at < thresholds->stuck_after;
    bool small_batch = consumer->dequeued > 0 && has_room(consumer) &&
                       consumer->unacked <= thresholds->backlog_over;
    bool transaction =
        connection && connection->transactions > 0 && consumer->unacked > consumer->prefetch;
    return receives && (small_batch || transaction) &&
           group->now - holding->unacked_since < thresholds->trend_window;
}

/* Why a consumer that acknowledges nothing may still be in order, or NULL. */
static const char *harmless_reason(const Group *group, const ClientConsumer *consumer,
                                   const Holding *holding)
{
    if (looks_like_browser(consumer))
        return "it may be a browser, which holds only copies";
    if (may_acknowledge_lazily(consumer, holding))
        return "with optimizeAcknowledge or DUPS_OK, it would be waiting for more messages";
    return may_fill_a_batch(group, consumer, holding) ? "it may be filling a batch" : NULL;
}

/* A peer that would be given the consumer's messages, and has none. A peer without a prefetch has
 * none between any two messages, so it counts only if the queue has nothing left for it. */
static bool is_idle_peer(const Group *group, const ClientConsumer *peer,
                         const ClientConsumer *consumer)
{
    return peer->unacked == 0 && !peer->client.own && peer->priority >= consumer->priority &&
           (!peer->selector || str_equal(peer->selector, consumer->selector)) &&
           (peer->prefetch > 0 ||
            (group->destination && group->destination->depth <= consumer->unacked));
}

static bool makes_all_consumers_exclusive(const Group *group)
{
    const ProcessTable *table = group->run->observed[group->broker].table;
    if (!table || !table->installation)
        return false;
    FOR_EACH (const XmlSetting, setting, table->installation->xml.settings)
        if (str_ends(setting->name, " allConsumersExclusiveByDefault") &&
            !str_equal(setting->value, "false"))
            return true;
    return false;
}

static ClientList idle_peers(Arena *arena, const Group *group, const ClientConsumer *consumer)
{
    ClientList idle = {0};
    if (consumer->grouped != NO || consumer->exclusive || makes_all_consumers_exclusive(group))
        return idle;
    FOR_EACH (const ClientConsumer, peer, group->peers)
        if (is_idle_peer(group, peer, consumer))
            *ARRAY_PUSH(arena, idle) = &peer->client;
    return idle;
}

/* Many messages have waited in its buffer for a long time, and a peer could take them now. */
static bool hoards(const Group *group, const ClientConsumer *consumer, const Holding *holding)
{
    if (holding->mark - consumer->dequeued < HOARDED_MESSAGES ||
        group->now - holding->marked_at < group->run->thresholds->stuck_after ||
        looks_like_browser(consumer))
        return false;
    Arena *scratch = arena_new();
    bool has_idle_peer = idle_peers(scratch, group, consumer).count;
    arena_free(scratch);
    return has_idle_peer;
}

static ConsumerState judge_consumer(const Group *group, const ClientConsumer *consumer,
                                    const Holding *holding)
{
    if (group->now - holding->unacked_since < group->run->thresholds->stuck_after)
        return hoards(group, consumer, holding) ? CONSUMER_HOARDING : CONSUMER_WORKING;
    return harmless_reason(group, consumer, holding) ? CONSUMER_MAYBE_STUCK : CONSUMER_STUCK;
}

/* A plain subscriber of a topic withholds nothing from anybody until its prefetch is full. */
static bool holds_messages(const ClientConsumer *consumer)
{
    bool plain_subscriber = consumer->kind == DESTINATION_TOPIC && !consumer->subscription;
    return consumer->unacked > 0 && consumer->dequeued >= 0 && !consumer->client.own &&
           !is_browser(consumer) && !(plain_subscriber && has_room(consumer));
}

static const Review *last_poll_of_run(const CheckRun *run, size_t broker)
{
    const Review *last = run->recent->last_poll;
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    return last && str_equal(last->broker_id, inventory->broker_id) ? last : NULL;
}

static void add_holding(CheckRun *run, Holding holding)
{
    holding.consumer = arena_strdup(run->arena, holding.consumer);
    *ARRAY_PUSH(run->arena, run->review->holdings) = holding;
}

static void track_holdings(const Group *group)
{
    CheckRun *run = group->run;
    const Review *last = last_poll_of_run(run, group->broker);
    FOR_EACH (const ClientConsumer, consumer, group->peers) {
        if (!holds_messages(consumer))
            continue;
        Holding holding =
            continue_holding(review_holding(last, consumer->id), consumer, group->now);
        holding.state = judge_consumer(group, consumer, &holding);
        add_holding(run, holding);
    }
}

/* Higher for a consumer that looks more like a hung one. */
static int suspicion(const ClientConsumer *consumer)
{
    return 2 * (consumer->dequeued == 0) + !has_room(consumer);
}

/* One poll cannot tell a hung consumer from a busy one, and after a long pause between polls a
 * consumer may have hung for most of it. So the check names the likeliest, and does not pass. */
static void name_unproved_consumer(CheckRun *run, size_t broker, const Clients *clients)
{
    const Review *last = last_poll_of_run(run, broker);
    bool watched = last && run->review->at - last->at < run->thresholds->stuck_after;
    const ClientConsumer *likeliest = NULL;
    FOR_EACH (const ClientConsumer, each, clients->consumers) {
        const Holding *holding = review_holding(run->review, each->id);
        bool unproved = !last || each->dequeued == 0 || (!watched && !has_room(each));
        if (!holding || holding->state != CONSUMER_WORKING || !unproved)
            continue;
        int order = likeliest ? suspicion(each) - suspicion(likeliest) : 1;
        if (order > 0 || (order == 0 && each->unacked > likeliest->unacked))
            likeliest = each;
    }
    if (likeliest)
        check_skip(run, "%s holds %s of %s%s; check again in %s to see whether it hangs",
                   client_title(run->arena, &likeliest->client),
                   messages_text(run, likeliest->unacked), likeliest->destination,
                   likeliest->dequeued ? "" : ", and has acknowledged none yet",
                   duration_text(run, run->thresholds->stuck_after));
}

static const Holding *holding_of(const Group *group, const ClientConsumer *consumer)
{
    return review_holding(group->run->review, consumer->id);
}

static bool is_in_state(const Group *group, const ClientConsumer *consumer, ConsumerState state)
{
    return holding_of(group, consumer) && holding_of(group, consumer)->state == state;
}

/* The consumer in that state that holds the most, or NULL. */
static const ClientConsumer *find_worst(const Group *group, ConsumerState state)
{
    const ClientConsumer *worst = NULL;
    FOR_EACH (const ClientConsumer, consumer, group->peers)
        if (is_in_state(group, consumer, state) && (!worst || consumer->unacked > worst->unacked))
            worst = consumer;
    return worst;
}

static void cite_consumer(const Group *group, const ClientConsumer *consumer)
{
    CheckRun *run = group->run;
    const Client *client = &consumer->client;
    const ClientConnection *connection = clients_find_connection(group->clients, client->id);
    add_evidence(run, "%.200s at %s: %s unacknowledged with a prefetch of %s; %s acknowledged%s%s",
                 client_name(client), client->address ? client->address : "an unknown address",
                 count_text(run, consumer->unacked), count_text(run, consumer->prefetch),
                 count_text(run, consumer->dequeued),
                 consumer->subscription
                     ? arena_printf(run->arena, "; subscription %.200s", consumer->subscription)
                     : "",
                 connection && connection->transaction_age >= 0
                     ? arena_printf(run->arena, "; a transaction has been open for %s",
                                    duration_text(run, connection->transaction_age))
                     : "");
}

/* One finding covers a destination, since an application often has many consumers of it. */
static void describe(const Group *group, const ClientConsumer *worst, ConsumerState state)
{
    CheckRun *run = group->run;
    cite_consumer(group, worst);
    run->finding->measure = (double)worst->unacked;
    Number others = 0;
    FOR_EACH (const ClientConsumer, consumer, group->peers) {
        if (consumer == worst || !is_in_state(group, consumer, state))
            continue;
        run->finding->measure += (double)consumer->unacked;
        if (++others < MAX_CITED)
            cite_consumer(group, consumer);
    }
    if (others >= MAX_CITED)
        add_evidence(run, "and %s more", count_text(run, others - MAX_CITED + 1));
    const char *idle = client_list_title(run->arena, idle_peers(run->arena, group, worst));
    if (idle)
        add_evidence(run, "idle meanwhile: %s", idle);
}

static Destination destination_of(const ClientConsumer *consumer)
{
    return (Destination){consumer->kind, .name = consumer->destination};
}

static void raise_stuck(const Group *group)
{
    CheckRun *run = group->run;
    ConsumerState state = find_worst(group, CONSUMER_STUCK) ? CONSUMER_STUCK : CONSUMER_MAYBE_STUCK;
    const ClientConsumer *worst = find_worst(group, state);
    if (!worst)
        return;
    const Holding *holding = holding_of(group, worst);
    Destination destination = destination_of(worst);
    finding_raise(run, state == CONSUMER_STUCK ? SEVERITY_WARNING : SEVERITY_INFO,
                  destination_subject(run, &destination),
                  "%s holds %s of %s, and has acknowledged none for %s",
                  client_sentence_title(run, &worst->client), messages_text(run, worst->unacked),
                  destination_title(run, &destination),
                  duration_text(run, group->now - holding->unacked_since));
    describe(group, worst, state);
    if (state == CONSUMER_MAYBE_STUCK)
        add_evidence(run, "not proved: %s", harmless_reason(group, worst, holding));
    if (worst->network) {
        run->finding->cause = "The consumer is a network bridge, and the other broker does not "
                              "accept the messages.";
        set_advice(run, "See whether that broker has reached a memory or store limit.");
        return;
    }
    advise_on_client(run, &worst->client,
                     "Take a thread dump of the client while it hangs. `amqtop disconnect NAME` "
                     "gives its messages back, and they are delivered again. More consumers would "
                     "not free them.");
}

/* This check must run first: it fills the review's holdings, which check_hoarding() reads. */
static void check_stuck(CheckRun *run)
{
    size_t broker = NO_BROKER;
    const Clients *clients = require_clients(run, &broker);
    if (clients) {
        for_each_group(run, broker, clients, track_holdings);
        SORT(run->review->holdings, name_compare);
        name_unproved_consumer(run, broker, clients);
        for_each_group(run, broker, clients, raise_stuck);
        return;
    }
    /* A poll that cannot see the consumers keeps their times for the next. */
    const Review *last = run->recent->last_poll;
    if (run->result->gap && last && str_equal(last->broker_id, run->review->broker_id))
        FOR_EACH (const Holding, old, last->holdings)
            add_holding(run, *old);
}

static void raise_hoarding(const Group *group)
{
    CheckRun *run = group->run;
    const ClientConsumer *worst = find_worst(group, CONSUMER_HOARDING);
    if (!worst)
        return;
    const Holding *holding = holding_of(group, worst);
    Destination destination = destination_of(worst);
    finding_raise(run, SEVERITY_WARNING, destination_subject(run, &destination),
                  "%s holds %s of %s, while other consumers have none",
                  client_sentence_title(run, &worst->client), messages_text(run, worst->unacked),
                  destination_title(run, &destination));
    describe(group, worst, CONSUMER_HOARDING);
    add_evidence(run, "%s of them have waited in its buffer for at least %s",
                 count_text(run, holding->mark - worst->dequeued),
                 duration_text(run, group->now - holding->marked_at));
    advise_on_client(
        run, &worst->client,
        "Lower the client's prefetch, with jms.prefetchPolicy.queuePrefetch in its URL "
        "or activemq.prefetchSize in STOMP. `amqtop disconnect NAME` gives its "
        "messages to the other consumers now.");
}

static void check_hoarding(CheckRun *run)
{
    size_t broker = NO_BROKER;
    const Clients *clients = require_clients(run, &broker);
    if (clients)
        for_each_group(run, broker, clients, raise_hoarding);
}

static const Check CHECKS[] = {
    {"consumer-stuck", .run = check_stuck,
     .cause = "The consumer hangs, never acknowledges or commits, or takes longer than "
              "stuck_after for one message."},
    {"consumer-hoarding", .run = check_hoarding,
     .cause = "The consumer's prefetch is too large for its speed. The broker never takes a "
              "message back from one consumer to give it to another."},
};

const CheckGroup CONSUMER_CHECKS = CHECK_GROUP(CHECKS);

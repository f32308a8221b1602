#include "probes/checks/client_scope.h"

#include <math.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum {
    FULL = 100,        /* percent */
    LASTING_POLLS = 3, /* a queue that was empty within this many polls holds nothing for long */
    LOOP_PER_MINUTE = 4,
};

Turnover connection_turnover(const Inventory *inventory, const Review *last_poll, WallTime now)
{
    Trend trend = inventory->closing;
    if (trend.count)
        return (Turnover){llround(trend_mean(trend) * trend.seconds),
                          llroundf(trend.seconds * SECOND)};
    if (!last_poll || !str_equal(last_poll->broker_id, inventory->broker_id) ||
        last_poll->connections_closed < 0 || last_poll->subscriptions_at < 0 ||
        inventory->connections_closed < 0)
        return (Turnover){.closed = UNKNOWN};
    return (Turnover){inventory->connections_closed - last_poll->connections_closed,
                      now - last_poll->subscriptions_at};
}

double turnover_per_minute(Turnover turnover)
{
    return known(turnover.closed) && turnover.within > 0
               ? (double)turnover.closed * MINUTE / (double)turnover.within
               : NAN;
}

bool turnover_may_be_loop(Turnover turnover)
{
    return turnover.closed > 1 && turnover_per_minute(turnover) >= LOOP_PER_MINUTE;
}

Number connection_limit(const char *uri)
{
    for (const char *mark = strchr(uri, '?'); mark; mark = strchr(mark + 1, '&')) {
        const char *value = str_after(mark + 1, "maximumConnections=");
        Number limit = value ? strtoll(value, NULL, 10) : 0;
        if (limit > 0 && limit < INT32_MAX)
            return limit;
    }
    return UNKNOWN;
}

/* The broker counts the connections of all its connectors together. */
static bool may_be_near_a_limit(const BrokerStats *stats)
{
    FOR_EACH (const char *const, uri, stats->transports) {
        Number limit = connection_limit(*uri);
        if (known(limit) &&
            (double)stats->connections * FULL >= (double)limit * CONNECTIONS_WARNING)
            return true;
    }
    return false;
}

/* Works the earlier depths out from the growth. */
static bool has_lasting_backlog(const Destination *queue)
{
    double depth = (double)queue->depth;
    for (size_t back = 1; depth > 0.5 && back < LASTING_POLLS && back <= queue->growth.count;
         back++) {
        TrendSample sample = trend_sample(queue->growth, queue->growth.count - back);
        depth -= (double)sample.per_second * sample.seconds;
    }
    return depth > 0.5;
}

/* A dequeue clears a lone consumer of suspicion, but not one of several. A topic has no depth; its
 * memory shows whether messages stay. */
static bool may_have_stuck_consumer(const Destination *destination)
{
    bool messages_stay =
        destination->kind == DESTINATION_QUEUE
            ? has_lasting_backlog(destination)
            : destination->memory_percent > 0 || !(trend_latest(destination->out) > 0);
    return destination->in_flight != 0 && messages_stay &&
           (destination->consumers > 1 || !(trend_latest(destination->out) > 0));
}

static bool may_lag(const Destination *queue, const Thresholds *thresholds)
{
    return queue->depth > thresholds->backlog_over &&
           !(trend_mean(queue->out) * (double)thresholds->lag_over / SECOND >=
             (double)queue->depth);
}

static bool may_be_stalled(const Subscription *durable, const Inventory *previous)
{
    const Subscription *old =
        previous ? FIND(durable, previous->subscriptions, subscription_compare) : NULL;
    return durable->online == YES && durable->topic &&
           (durable->in_flight > 0 || durable->pending > 0) &&
           (!previous || (old && old->dequeued == durable->dequeued));
}

static int compare_names(const void *left, const void *right)
{
    const DestinationName *a = left, *b = right;
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : strcmp(a->name, b->name);
}

ClientScope client_scope_for_checks(Arena *arena, const Thresholds *thresholds,
                                    const BrokerStats *stats, const Inventory *inventory,
                                    const Inventory *previous)
{
    const Clients *before = previous ? previous->clients : NULL;
    ClientScope scope = {
        .all_producers = stats->store_percent >= FULL || stats->memory_percent >= FULL ||
                         stats->temp_percent >= FULL,
        .connections = may_be_near_a_limit(stats),
        /* No counter shows a bridge. Most brokers have none, and are asked only now and then. */
        .bridges = inventory->detail == DETAIL_FULL ||
                   (before && (before->bridges.count || before->reading.error.kind)),
    };
    FOR_EACH (const Destination, each, inventory->destinations) {
        bool full = each->memory_percent >= FULL && each->flow_control != NO;
        bool suspect = each->consumers > 0 && each->paused != YES &&
                       (may_have_stuck_consumer(each) || may_lag(each, thresholds));
        if (each->advisory || !(full || suspect))
            continue;
        *ARRAY_PUSH(arena, scope.destinations) = (DestinationName){each->kind, each->name};
        scope.producers |= full;
    }
    FOR_EACH (const Subscription, durable, inventory->subscriptions)
        if (may_be_stalled(durable, previous))
            *ARRAY_PUSH(arena, scope.destinations) =
                (DestinationName){DESTINATION_TOPIC, durable->topic};
    /* A consumer that was seen to stand still is watched until it moves, whatever its peers do. */
    for (size_t i = 0; before && i < before->consumers.count; i++) {
        const ClientConsumer *consumer = &before->consumers.items[i];
        if (consumer->unacked > 0 && trend_latest(consumer->rate) == 0 && !consumer->client.own)
            *ARRAY_PUSH(arena, scope.destinations) =
                (DestinationName){consumer->kind, consumer->destination};
    }
    SORT_UNIQUE(scope.destinations, compare_names);
    return scope;
}

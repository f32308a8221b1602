#include "probes/watch/client_probe.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/client_scope.h"
#include "probes/jolokia/clients.h"

enum {
    READ_LIMIT = 20 * SECOND,
    RATE_SPAN = SECOND, /* between the two readings from which a command gets its rates */
    /* A client in a fast loop is seldom connected at the instant of a poll. So while that many
     * connections close in a minute, each poll watches them for a moment. A command has only one
     * poll, and watches for longer. */
    FAST_TURNOVER = 30,
    WATCH_IN_POLL = SECOND,
    WATCH_IN_COMMAND = 4 * SECOND,
};

/* `status` must be quick, so it does not look for reconnects. */
static void add_reconnects(ClientScope *scope, ObservationStore *observations,
                           const Inventory *inventory, bool once, const Wakeup *stop)
{
    if (once && !observations->reviewing && !scope->everything)
        return;
    const Review *last_poll = once ? observations_await_last_poll(observations, stop) : NULL;
    Turnover turnover = connection_turnover(inventory, last_poll, clock_wall());
    if (!turnover_may_be_loop(turnover))
        return;
    scope->connections = true;
    if (turnover_per_minute(turnover) >= FAST_TURNOVER)
        scope->watch_for = once ? WATCH_IN_COMMAND : WATCH_IN_POLL;
}

static bool is_empty(const ClientScope *scope)
{
    return !scope->everything && !scope->destinations.count && !scope->all_producers &&
           !scope->connections && !scope->bridges;
}

static const Clients *read_for_rates(Jolokia *jolokia, const BrokerStats *stats, ClientScope scope,
                                     const Wakeup *stop)
{
    const Clients *first =
        jolokia_read_clients(jolokia, stats, scope, NULL, deadline_in(READ_LIMIT, stop));
    if (first->reading.error.kind || (!first->consumers.count && !first->producers.count))
        return first;
    wait_for(-1, 0, (Deadline){first->reading.asked + RATE_SPAN, stop});
    scope.watch_for = 0;
    const Clients *second =
        jolokia_read_clients(jolokia, stats, scope, first, deadline_in(READ_LIMIT, stop));
    shared_release(first);
    return second;
}

Millis client_probe_run(Jolokia *jolokia, ObservationStore *observations,
                        const Observations *observed, Inventory *inventory, bool once,
                        const Wakeup *stop)
{
    const BrokerStats *stats = observed->stats;
    const Inventory *previous = observed->inventory;
    if (previous && !str_equal(previous->broker_id, inventory->broker_id))
        previous = NULL;
    inventory->connections_closed = stats->connections_closed;
    /* The count is the difference of two counters, and so may fall by one for a moment. */
    if (previous)
        inventory->closing = trend_of_level(shared_arena(inventory), previous->closing,
                                            previous->connections_closed, stats->connections_closed,
                                            inventory->reading.asked - previous->reading.asked);

    Arena *scratch = arena_new();
    ClientScope scope = client_scope_for_checks(scratch, &observations->pair->thresholds, stats,
                                                inventory, previous);
    scope.everything = observations->shows_clients;
    add_reconnects(&scope, observations, inventory, once, stop);
    const Clients *clients = NULL;
    if (once && scope.everything)
        clients = read_for_rates(jolokia, stats, scope, stop);
    else if (!is_empty(&scope))
        clients = jolokia_read_clients(jolokia, stats, scope, previous ? previous->clients : NULL,
                                       deadline_in(READ_LIMIT, stop));
    arena_free(scratch);
    inventory->clients = shared_adopt(inventory, clients);
    return clients ? clients->reading.answered - clients->reading.asked - clients->waited : 0;
}

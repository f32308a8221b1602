/* Checks for connections that come and go, that are too many, or that are missing. */
#include <math.h>

#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/client_scope.h"
#include "probes/checks/findings/clients.h"

enum {
    FULL = 100,          /* percent */
    HIGH_TURNOVER = 60,  /* connections in a minute */
    MIN_SHORT_LIVED = 5, /* that were seen from one host, before that host is named */
    MAX_CITED_HOSTS = 3,
    REFUSED_MINUTES = 3, /* logins that are refused in this many minutes in a row are a loop */
    BRIDGE_START = 10 * SECOND, /* a broker that has just started has not connected its bridges */
};

typedef struct {
    const char *host;
    Number count;
    const Client *example;
} HostCount;

typedef ARRAY(HostCount) HostCounts;

static int by_count(const void *a, const void *b)
{
    const HostCount *one = a, *other = b;
    return one->count != other->count ? ORDER(other->count, one->count) : name_compare(a, b);
}

/* The largest count comes first. */
static HostCounts count_by_host(Arena *arena, ClientList list)
{
    HostCounts each = {0}, counts = {0};
    FOR_EACH (const Client *const, client, list)
        if ((*client)->address)
            *ARRAY_PUSH(arena, each) = (HostCount){client_host(arena, *client), 0, *client};
    SORT(each, name_compare);
    FOR_EACH (const HostCount, one, each) {
        if (one == each.items || !str_equal(one[-1].host, one->host))
            *ARRAY_PUSH(arena, counts) = *one;
        counts.items[counts.count - 1].count++;
    }
    SORT(counts, by_count);
    return counts;
}

static void cite_turnover(CheckRun *run, Turnover turnover)
{
    if (turnover.closed > 0)
        add_evidence(run, "the broker saw %s close in the last %s",
                     format_plural(run->arena, turnover.closed, "connection"),
                     duration_text(run, turnover.within));
}

/* A client without a fixed id gets a new one with each connection. It cannot be told from many
 * clients that each connect once, which is wasteful but works. */
static void note_short_lived(CheckRun *run, const Clients *clients, Turnover turnover)
{
    Arena *scratch = arena_new();
    ClientList gone = {0};
    FOR_EACH (const Sighting, sighting, clients->sightings)
        if (!sighting->client.own && !clients_find_connection(clients, sighting->client.id))
            *ARRAY_PUSH(scratch, gone) = &sighting->client;
    HostCounts hosts = count_by_host(scratch, gone);
    if (hosts.count && hosts.items[0].count >= MIN_SHORT_LIVED) {
        finding_raise(run, SEVERITY_INFO, NULL,
                      "Clients on %.100s keep opening connections, and %s close in a minute",
                      hosts.items[0].host, count_text(run, llround(turnover_per_minute(turnover))));
        run->finding->cause = "A client without a fixed id reconnects in a loop, or opens a "
                              "connection for each message.";
        set_advice(run, "Give that application a pool of connections, such as "
                        "PooledConnectionFactory, and look for errors in its log.");
        cite_turnover(run, turnover);
    }
    arena_free(scratch);
}

static void raise_loop(CheckRun *run, const Sighting *sighting, Turnover turnover)
{
    finding_raise(run, SEVERITY_WARNING, sighting->client.id, "%s reconnects in a loop",
                  client_sentence_title(run, &sighting->client));
    add_evidence(run, "it was seen on %s, the last at %s",
                 format_plural(run->arena, sighting->reconnects + 1, "connection"),
                 sighting->client.address);
    advise_on_client(run, &sighting->client, run->check->advice);
    cite_turnover(run, turnover);
}

/* Returns the text between `key` and `end` in a log line, or NULL. */
static const char *field_of(CheckRun *run, const char *line, const char *key, const char *end)
{
    const char *value = strstr(line, key);
    const char *stop = value ? strstr(value += strlen(key), end) : NULL;
    return stop ? arena_strndup(run->arena, value, (size_t)(stop - value)) : NULL;
}

/* A client whose login fails is in no list and no counter. The log has it, and the timeline keeps
 * one such line for each minute. */
static void check_refused_logins(CheckRun *run)
{
    Events events = snapshot_events(run->snapshot);
    const Event *refused[REFUSED_MINUTES];
    size_t count = 0;
    WallTime later = run->snapshot->wall_at;
    for (size_t i = events.count; i-- && count < REFUSED_MINUTES;) {
        const Event *event = &events.items[i];
        if (later - event->at > 2 * (Millis)MINUTE)
            break;
        if (event->kind == EVENT_LOGIN_REFUSED && !strstr(event->text, "id=" OWN_ID_PREFIX))
            later = (refused[count++] = event)->at;
    }
    if (count < REFUSED_MINUTES)
        return;
    Client client = {field_of(run, refused[0]->text, ", clientId=", ", clientIP="),
                     .address = field_of(run, refused[0]->text, ", clientIP=", " due to ")};
    finding_raise(run, SEVERITY_WARNING, "logins", "%s keeps being refused at its login",
                  client.id ? client_sentence_title(run, &client) : "A client");
    run->finding->cause = "Its password is wrong, or another connection has its client id.";
    set_advice(run, "The log line gives the reason. Correct the login, or give each instance "
                    "of the application its own client id.");
    for (size_t i = 0; i < count; i++)
        add_evidence(run, "%s: %.400s", date_text(run, refused[i]->at), refused[i]->text);
}

/* It also saves the count of closed connections, for the next poll to compare. */
static void check_reconnects(CheckRun *run)
{
    check_refused_logins(run);
    size_t broker = NO_BROKER;
    const Clients *clients = require_clients(run, &broker);
    const BrokerStats *stats = broker != NO_BROKER ? run->snapshot->brokers[broker].stats : NULL;
    if (!stats)
        return;
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    run->review->connections_closed = inventory->connections_closed;
    Turnover turnover =
        connection_turnover(inventory, run->recent->last_poll, run->snapshot->wall_at);
    if (!clients || !clients->scope.connections) {
        if (!known(turnover.closed))
            check_skip(run, "it needs an earlier poll since the broker last started");
        else if (turnover_may_be_loop(turnover))
            check_skip(run, "connections come and go; the console and amqtop review watch them");
        return;
    }
    FOR_EACH (const Sighting, sighting, clients->sightings)
        if (sighting_is_loop(sighting, clients->reading.answered))
            raise_loop(run, sighting, turnover);
    if (!run->finding && turnover_per_minute(turnover) >= HIGH_TURNOVER)
        note_short_lived(run, clients, turnover);
}

static void check_connector(CheckRun *run, const Clients *clients, const char *name, Number limit)
{
    Arena *scratch = arena_new();
    ClientList connected = {0};
    FOR_EACH (const ClientConnection, connection, clients->connections)
        if (str_equal(connection->connector, name))
            *ARRAY_PUSH(scratch, connected) = &connection->client;
    Number count = (Number)connected.count;
    if (count * FULL >= limit * CONNECTIONS_WARNING) {
        finding_raise(run, count >= limit ? SEVERITY_CRITICAL : SEVERITY_WARNING, name,
                      "Connector %s has %s of its %s connections%s", name, count_text(run, count),
                      count_text(run, limit), count >= limit ? ", and refuses new clients" : "");
        run->finding->measure = (double)count;
        HostCounts hosts = count_by_host(scratch, connected);
        for (size_t i = 0; i < hosts.count && i < MAX_CITED_HOSTS; i++)
            add_evidence(run, "%s from %.100s, such as %.200s",
                         count_text(run, hosts.items[i].count), hosts.items[i].host,
                         client_name(hosts.items[i].example));
    }
    arena_free(scratch);
}

static void check_limits(CheckRun *run)
{
    size_t broker = NO_BROKER;
    const Clients *clients = require_clients(run, &broker);
    const BrokerStats *stats = clients ? run->snapshot->brokers[broker].stats : NULL;
    for (size_t i = 0; stats && clients->scope.connections && i < stats->connectors.count; i++) {
        Number limit = connection_limit(stats->transports.items[i]);
        if (known(limit))
            check_connector(run, clients, stats->connectors.items[i], limit);
    }
}

static void check_bridges(CheckRun *run)
{
    size_t broker = NO_BROKER;
    const Clients *clients = require_clients(run, &broker);
    if (!clients)
        return;
    WallTime since = active_time_of(run, broker).since;
    FOR_EACH (const NetworkBridge, bridge, clients->bridges) {
        if (bridge->up)
            continue;
        if (known(since) && run->snapshot->wall_at - since < BRIDGE_START) {
            check_skip(run, "the broker has only just started");
            continue;
        }
        finding_raise(run, SEVERITY_WARNING, bridge->connector,
                      "Network connector %s has no bridge, so it forwards no messages",
                      bridge->connector);
        add_evidence(run, "%s has the connector's MBean, and none for a bridge",
                     run->snapshot->brokers[broker].name);
    }
}

static const Check CHECKS[] = {
    {"reconnect-loop", .run = check_reconnects,
     .cause = "The client fails soon after it connects, opens a connection for each message, or "
              "shares its client id with another client. Each time, the messages that it held are "
              "delivered again, and may become dead letters.",
     .advice = "Read the client's log, and look for its address in the broker's log. Fix or stop "
               "the client; it would come back after a disconnect."},
    {"connections-near-limit", .run = check_limits,
     .cause = "A client leaks connections, or there are more clients than maximumConnections in "
              "the connector's URI allows for.",
     .advice =
         "Restart the application that leaks; `amqtop clients` lists every connection. If all "
         "are needed, raise maximumConnections on each host, and the limit on open files."},
    {"bridge-down", .run = check_bridges,
     .cause = "The other broker is down, cannot be reached, or refuses the connector's login.",
     .advice = "The broker's log gives the reason, after \"Could not start network bridge\". The "
               "connector tries again by itself."},
};

const CheckGroup CONNECTION_CHECKS = CHECK_GROUP(CHECKS);

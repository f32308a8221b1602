#include "probes/messages/transport.h"

#include <arpa/inet.h>

#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/link/target.h"

/* The URIs of activemq.xml come first, because Jolokia reports the host's name in place of 0.0.0.0.
 * But the file may have been edited since the broker started, so a URI from it counts only if
 * Jolokia reports the same port. */
static Strings connector_uris(Arena *arena, const Observations *observed)
{
    Strings running = observed->stats ? observed->stats->transports : (Strings){0}, uris = {0};
    const Installation *installation = observed->table ? observed->table->installation : NULL;
    Strings configured = installation ? installation->xml.transports : (Strings){0};
    Ports ports = {0};
    FOR_EACH (const char *, uri, running)
        ports_add_uri(arena, &ports, *uri);
    TransportAddress address;
    FOR_EACH (const char *, uri, configured)
        if (address_parse_transport(arena, *uri, &address) &&
            (!ports.count || ports_contain(ports, address.port)))
            *ARRAY_PUSH(arena, uris) = *uri;
    FOR_EACH (const char *, uri, running)
        *ARRAY_PUSH(arena, uris) = *uri;
    return uris;
}

/* Prefers a TLS connector for a direct connection, and a plain one inside an SSH tunnel. */
static bool choose_connector(Arena *arena, Strings uris, bool direct, TransportAddress *chosen)
{
    *chosen = (TransportAddress){0};
    TransportAddress address;
    FOR_EACH (const char *, uri, uris)
        if (address_parse_transport(arena, *uri, &address) &&
            (!chosen->host || (chosen->tls != direct && address.tls == direct)))
            *chosen = address;
    return chosen->host != NULL;
}

static bool is_any_address(const char *host)
{
    struct in6_addr bytes;
    return str_equal(host, "0.0.0.0") ||
           (inet_pton(AF_INET6, host, &bytes) == 1 && IN6_IS_ADDR_UNSPECIFIED(&bytes));
}

static bool is_loopback(const char *host)
{
    return str_starts(host, "127.") || str_equal(host, "::1") || str_equal(host, "localhost");
}

/* Whether `host` is a numeric address that reaches the broker's host from any machine. */
static bool is_external_address(const char *host)
{
    struct in6_addr bytes;
    return (inet_pton(AF_INET, host, &bytes) == 1 || inet_pton(AF_INET6, host, &bytes) == 1) &&
           !is_any_address(host) && !is_loopback(host);
}

/* The known names of the broker's host. The first is the one that this machine reaches it by. */
static Strings host_names(Arena *arena, const PairAccess *access, size_t broker)
{
    const BrokerConfig *config = access->links[broker].config;
    Strings names = {0};
    Url url;
    if (config->jolokia && config->jolokia_via == JOLOKIA_VIA_DIRECT &&
        url_parse(arena, config->jolokia, &url))
        *ARRAY_PUSH(arena, names) = url.host;
    Deadline deadline = access_timeout(access, broker, TRANSPORT_LOGIN_LIMIT);
    const SshTarget *host = config->link == LINK_SSH && config->ssh
                                ? target_resolve(arena, config, deadline, &(Error){0})
                                : NULL;
    if (host)
        *ARRAY_PUSH(arena, names) = host->host;
    *ARRAY_PUSH(arena, names) = config->name;
    return names;
}

static void add_name(Arena *arena, Strings *names, const char *name)
{
    if (!is_any_address(name) && !strings_contain(*names, name))
        *ARRAY_PUSH(arena, *names) = name;
}

/* Turns the address that a connector is bound to into an address to connect to, and collects the
 * names that its TLS certificate may have. */
static void resolve_bind_address(Arena *arena, const PairAccess *access, size_t broker,
                                 OpenWireTarget *target)
{
    const char *bound = target->host;
    Strings names = {0};
    if (target->tls || !target->tunnel)
        names = host_names(arena, access, broker);
    if (target->tunnel && is_any_address(bound))
        target->host = "127.0.0.1";
    bool is_local = access->links[broker].config->link == LINK_LOCAL;
    if (!target->tunnel && (is_local ? is_any_address(bound) : !is_external_address(bound)))
        target->host = is_local ? "127.0.0.1" : names.items[0];
    add_name(arena, &target->tls_names, target->host);
    add_name(arena, &target->tls_names, bound);
    FOR_EACH (const char *, name, names)
        add_name(arena, &target->tls_names, *name);
    if (is_loopback(target->host))
        add_name(arena, &target->tls_names, "localhost");
    const BrokerStats *stats = access->observed[broker].stats;
    /* PID@HOST, which is trusted because it did not cross the network unprotected */
    if (stats && stats->jvm && (target->tunnel || is_local))
        add_name(arena, &target->tls_names, address_without_user(stats->jvm));
}

static bool find_address(Arena *arena, const PairAccess *access, size_t broker,
                         OpenWireTarget *target, Error *error)
{
    const BrokerConfig *config = access->links[broker].config;
    const char *configured = config->transport;
    Strings uris = configured ? (Strings){&configured, .count = 1}
                              : connector_uris(arena, &access->observed[broker]);
    TransportAddress address;
    if (!choose_connector(arena, uris, !target->tunnel, &address))
        return FAIL(error, ERROR_FAILED,
                    "no OpenWire connector of %s was found; set transport = tcp://HOST:PORT",
                    config->name);
    target->host = address.host;
    target->port = address.port;
    target->tls = address.tls;
    if (!configured || is_any_address(address.host))
        resolve_bind_address(arena, access, broker, target);
    else
        add_name(arena, &target->tls_names, address.host);
    return true;
}

bool transport_find(Arena *arena, const PairAccess *access, size_t broker, BrokerLogin *login,
                    OpenWireTarget *target, Error *error)
{
    const BrokerConfig *config = access->links[broker].config;
    const BrokerStats *stats = access->snapshot->brokers[broker].stats;
    Credential credential;
    if (!broker_login_for_openwire(login, config, access->cancel, &credential, error))
        return false;
    *target = (OpenWireTarget){
        .tunnel = config->transport_via == JOLOKIA_VIA_SSH ? access->links[broker].ssh : NULL,
        .tls_files = config->tls,
        .user = credential.user,
        .password = credential.password,
        .broker_id = stats ? arena_strdup(arena, stats->broker_id) : NULL,
    };
    return find_address(arena, access, broker, target, error);
}

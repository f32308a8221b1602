#include "actions/common/connector.h"

#include <arpa/inet.h>

#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/jolokia/broker_login.h"
#include "probes/link/target.h"

enum { LOGIN_LIMIT = 15 * SECOND };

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
static Strings host_names(Task *task, const BrokerConfig *config)
{
    Strings names = {0};
    Url url;
    if (config->jolokia && config->jolokia_via == JOLOKIA_VIA_DIRECT &&
        url_parse(task->arena, config->jolokia, &url))
        *ARRAY_PUSH(task->arena, names) = url.host;
    Deadline deadline = task_timeout(task, LOGIN_LIMIT);
    const SshTarget *host =
        config->ssh ? target_resolve(task->arena, config, deadline, &(Error){0}) : NULL;
    if (host)
        *ARRAY_PUSH(task->arena, names) = host->host;
    *ARRAY_PUSH(task->arena, names) = config->name;
    return names;
}

static void add_name(Arena *arena, Strings *names, const char *name)
{
    if (!is_any_address(name) && !strings_contain(*names, name))
        *ARRAY_PUSH(arena, *names) = name;
}

/* Turns the address that a connector is bound to into an address to connect to, and collects the
 * names that its TLS certificate may have. */
static void resolve_bind_address(Task *task, size_t broker, OpenWireTarget *target)
{
    const char *bound = target->host;
    Strings names = {0};
    if (target->tls || !target->tunnel)
        names = host_names(task, &task->pair->brokers[broker]);
    if (target->tunnel && is_any_address(bound))
        target->host = "127.0.0.1";
    if (!target->tunnel && !is_external_address(bound))
        target->host = names.items[0];
    add_name(task->arena, &target->tls_names, target->host);
    add_name(task->arena, &target->tls_names, bound);
    FOR_EACH (const char *, name, names)
        add_name(task->arena, &target->tls_names, *name);
    if (is_loopback(target->host))
        add_name(task->arena, &target->tls_names, "localhost");
    const BrokerStats *stats = task->now.observed[broker].stats;
    /* PID@HOST, which is trusted because it came over SSH */
    if (stats && stats->jvm && target->tunnel)
        add_name(task->arena, &target->tls_names, address_without_user(stats->jvm));
}

static bool find_address(Task *task, size_t broker, OpenWireTarget *target)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    const char *configured = config->transport;
    Strings uris = configured ? (Strings){&configured, .count = 1}
                              : connector_uris(task->arena, &task->now.observed[broker]);
    TransportAddress address;
    if (!choose_connector(task->arena, uris, !target->tunnel, &address))
        return TASK_FAIL(task,
                         "no OpenWire connector of %s was found; set transport = tcp://HOST:PORT",
                         config->name);
    target->host = address.host;
    target->port = address.port;
    target->tls = address.tls;
    if (!configured || is_any_address(address.host))
        resolve_bind_address(task, broker, target);
    else
        add_name(task->arena, &target->tls_names, address.host);
    return true;
}

static void free_login(void *login)
{
    broker_login_free(login);
}

/* The task keeps the login, so that a password command runs only once. */
static BrokerLogin *login_of(Task *task, size_t broker)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    if (task->links[broker].login && config->shares_login)
        return task->links[broker].login;
    if (!task->logins)
        task->logins = arena_alloc(task->arena, PAIR_SIZE, sizeof(BrokerLogin *));
    BrokerLogin **logins = task->logins;
    if (!logins[broker])
        logins[broker] =
            task_defer(task, free_login, broker_login_new(&config->broker_login, (Asker){0}));
    return logins[broker];
}

bool connector_find(Task *task, size_t broker, OpenWireTarget *target)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    const BrokerStats *stats = task_broker(task, broker)->stats;
    Credential credential;
    if (!broker_login_for_openwire(login_of(task, broker), config, task->cancel, &credential,
                                   &task->error))
        return false;
    *target = (OpenWireTarget){
        .tunnel = config->transport_via == JOLOKIA_VIA_SSH ? task->links[broker].ssh : NULL,
        .ca_file = config->ca_file,
        .user = credential.user,
        .password = credential.password,
        .broker_id = stats ? arena_strdup(task->arena, stats->broker_id) : NULL,
    };
    return find_address(task, broker, target);
}

static void free_connection(void *client)
{
    openwire_free(client);
}

OpenWire *connector_open_as(Task *task, size_t broker, const char *client_id)
{
    OpenWireTarget target;
    if (!connector_find(task, broker, &target))
        return NULL;
    target.client_id = client_id;
    OpenWire *client = openwire_connect(&target, task_timeout(task, LOGIN_LIMIT), &task->error);
    if (client)
        return task_defer(task, free_connection, client);
    (void)error_wrap(&task->error, "%s at %s", task_broker_name(task, broker), task->error.text);
    return NULL;
}

OpenWire *connector_open(Task *task, size_t broker)
{
    return connector_open_as(task, broker, NULL);
}

static bool accepts_login(Task *task)
{
    size_t active = active_broker(&task->now);
    OpenWire *client = active == NO_BROKER ? NULL : connector_open(task, active);
    if (client)
        openwire_close(client);
    return client || active == NO_BROKER;
}

const Guard GUARD_TRANSPORT = {"transport", GUARD_ABILITY, accepts_login, false};

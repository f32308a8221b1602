#include "probes/model/names.h"

#include <string.h>
#include <strings.h>

#include "probes/base/str.h"

#define QUEUE_SCHEME "queue://"
#define SCHEDULER_COMMANDS "ActiveMQ.Scheduler.Management"

const char *queue_address(Arena *arena, const char *name)
{
    return arena_printf(arena, QUEUE_SCHEME "%s", name);
}

const char *queue_in_address(const char *address)
{
    return str_after(address, QUEUE_SCHEME);
}

const char *destination_address(Arena *arena, DestinationKind kind, const char *name)
{
    return kind == DESTINATION_TOPIC ? arena_printf(arena, "topic://%s", name)
                                     : queue_address(arena, name);
}

const char *destination_label(Arena *arena, DestinationKind kind, const char *name)
{
    return kind == DESTINATION_TOPIC ? destination_address(arena, kind, name) : name;
}

const char *subscription_key(Arena *arena, const char *client_id, const char *name)
{
    return arena_printf(arena, "%s:%s", client_id, name);
}

bool subscription_has_key(const Subscription *subscription, const char *key)
{
    const char *rest = str_after(key, subscription->client_id);
    return rest && *rest == ':' && str_equal(rest + 1, subscription->name);
}

int subscription_compare(const void *left, const void *right)
{
    const Subscription *a = left, *b = right;
    int order = strcmp(a->client_id, b->client_id);
    return order ? order : strcmp(a->name, b->name);
}

const Subscription *subscription_find(const Inventory *inventory, const char *client_id,
                                      const char *name)
{
    FOR_EACH (const Subscription, subscription, inventory->subscriptions)
        if (str_equal(subscription->client_id, client_id) && str_equal(subscription->name, name))
            return subscription;
    return NULL;
}

/* This follows ActiveMQDestination.setPhysicalName(). A scheme has a meaning only within a list. */
const char *destination_name_problem(const char *name)
{
    if (strchr(name, ','))
        return "takes a name with a comma for a list of destinations";
    if (strpbrk(name, "*>"))
        return "takes * and > in a name for wildcards, which reach other destinations";
    if (strchr(name, '?'))
        return "cuts a name at ?, and would reach another destination";
    if (strncasecmp(name, SCHEDULER_COMMANDS, strlen(SCHEDULER_COMMANDS)) == 0 ||
        str_starts(name, "ActiveMQ.Statistics"))
        return "takes a message for this name as a request to its scheduler or for its statistics, "
               "and does not keep it";
    if ((unsigned char)name[0] <= ' ' || (unsigned char)name[strlen(name) - 1] <= ' ')
        return "drops the spaces around a name, and would reach another destination";
    return NULL;
}

const char *broker_connector_uri(const BrokerStats *stats, const char *connector)
{
    for (size_t i = 0; i < stats->connectors.count; i++)
        if (str_equal(stats->connectors.items[i], connector))
            return stats->transports.items[i];
    return NULL;
}

/* A forwarded message is sent through the broker again, so it meets the forwarding rules of its new
 * destination: a mirrored queue leads to a virtual topic, and that to its consumers' queues. The
 * search below visits each destination that can be reached, once. */
#include "probes/checks/routing.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"

/* The limit keeps the search fast. No text for the user lists that many names. */
enum { MAX_REACHED = 200 };

typedef struct {
    Arena *arena;
    const Inventory *existing;
    ARRAY(DestinationName) reached;
} Search;

static void reach(Search *search, DestinationName destination)
{
    FOR_EACH (const DestinationName, known, search->reached)
        if (known->kind == destination.kind && str_equal(known->name, destination.name))
            return;
    if (search->reached.count < MAX_REACHED)
        *ARRAY_PUSH(search->arena, search->reached) = destination;
}

static bool is_segment(const char *at, char wildcard)
{
    return at[0] == wildcard && (!at[1] || at[1] == '.');
}

/* Whether some name matches both patterns. A destination's own name may contain wildcards, as in
 * the queue Consumer.a.VirtualTopic.>, and the broker then gives that queue every message that
 * matches. */
static bool patterns_overlap(const char *a, const char *b)
{
    while (!is_segment(a, '>') && !is_segment(b, '>')) {
        size_t a_length = strcspn(a, "."), b_length = strcspn(b, ".");
        if (!*a || !*b)
            return !*a && !*b;
        if (!is_segment(a, '*') && !is_segment(b, '*') &&
            (a_length != b_length || memcmp(a, b, a_length) != 0))
            return false;
        a += a_length + (a[a_length] == '.');
        b += b_length + (b[b_length] == '.');
    }
    return true;
}

static void reach_matches(Search *search, DestinationName target)
{
    if (!search->existing || !strpbrk(target.name, "*>")) {
        reach(search, target);
        return;
    }
    FOR_EACH (const Destination, row, search->existing->destinations)
        if (row->kind == target.kind && patterns_overlap(target.name, row->name))
            reach(search, (DestinationName){row->kind, row->name});
}

static void forward(Search *search, const ForwardingRule *rule, const char *name)
{
    FOR_EACH (const DestinationName, target, rule->targets)
        reach_matches(search, *target);
    if (!rule->prefix)
        return;
    DestinationKind other = rule->kind == DESTINATION_QUEUE ? DESTINATION_TOPIC : DESTINATION_QUEUE;
    const char *target = arena_printf(search->arena, "%s%s%s", rule->prefix, name, rule->postfix);
    reach_matches(search, (DestinationName){other, target});
}

Delivery routing_deliver(Arena *arena, const Routing *routing, const Inventory *existing,
                         DestinationName destination)
{
    Search search = {.arena = arena, .existing = existing};
    Delivery delivery = {.kept = true};
    reach(&search, destination);
    for (size_t i = 0; i < search.reached.count; i++) {
        DestinationName at = search.reached.items[i];
        if (i > 0)
            *ARRAY_PUSH(arena, delivery.copies) = destination_address(arena, at.kind, at.name);
        if (i > 0 && strpbrk(at.name, "*>"))
            continue; /* an unexpanded wildcard cannot be followed further */
        FOR_EACH (const ForwardingRule, rule, routing->rules) {
            if (rule->kind != at.kind || !mkahadb_matches(rule->pattern, at.name))
                continue;
            forward(&search, rule, at.name);
            if (i == 0 && rule->forward_only)
                delivery.kept = false;
        }
    }
    return delivery;
}

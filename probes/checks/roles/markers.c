#include "probes/checks/roles/markers.h"

#include "probes/base/str.h"

/* Only the host that wrote a beat has the clock to judge it by, and it finds the least silence. */
static bool is_newer(const ProcedureMarker *marker, const ProcedureMarker *other)
{
    if (marker->updated_at != other->updated_at)
        return marker->updated_at > other->updated_at;
    return known(marker->heartbeat_age) &&
           (!known(other->heartbeat_age) || marker->heartbeat_age < other->heartbeat_age);
}

static void add_procedure(Arena *arena, Markers *markers, const ProcedureMarker *marker)
{
    FOR_EACH (ProcedureMarker, other, markers->procedures) {
        if (!str_equal(other->name, marker->name))
            continue;
        if (is_newer(marker, other))
            *other = *marker;
        return;
    }
    *ARRAY_PUSH(arena, markers->procedures) = *marker;
}

static bool lives_at(const BrokerFacts *c, const HoldMarker *marker)
{
    const Installation *installation = c->table ? c->table->installation : NULL;
    return installation && c->store && marker->host &&
           str_equal(marker->host, c->store->host_name) &&
           str_equal(marker->base, installation->paths.base);
}

static const char *our_name_for(const BrokerFacts *cases, const HoldMarker *marker)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (str_equal(cases[i].config->name, marker->broker))
            return marker->broker;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (lives_at(&cases[i], marker) && !lives_at(&cases[pair_peer(i)], marker))
            return cases[i].config->name;
    return marker->broker;
}

static void add_hold(const BrokerFacts *cases, Markers *markers, HoldMarker marker)
{
    marker.broker = our_name_for(cases, &marker);
    if (!markers_find_hold(markers, marker.broker))
        *ARRAY_PUSH(cases->arena, markers->holds) = marker;
}

Markers markers_join(const BrokerFacts cases[PAIR_SIZE])
{
    Markers joined = {0};
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        if (!c->store)
            continue;
        const Markers *markers = &c->store->markers;
        joined.known = joined.known || markers->known;
        joined.contested = joined.contested ? joined.contested : markers->contested;
        if (markers->repaired_at > joined.repaired_at)
            joined.repaired_at = markers->repaired_at;
        FOR_EACH (const ProcedureMarker, marker, markers->procedures)
            add_procedure(c->arena, &joined, marker);
        FOR_EACH (const HoldMarker, marker, markers->holds)
            add_hold(cases, &joined, *marker);
        FOR_EACH (const RotationMarker, marker, markers->rotations)
            if (!markers_find_rotation(&joined, marker->file))
                *ARRAY_PUSH(c->arena, joined.rotations) = *marker;
    }
    return joined;
}

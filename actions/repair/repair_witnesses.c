#include "actions/repair/repair_witnesses.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

static const char *count_text(Arena *arena, Number count)
{
    return format_count(arena, figure_of(count));
}

/* A browsed message may be left out if an ack of that very send exists, and if one of the brokers
 * has counted that many as consumed. */
static Number browsed_and_unexplained(const Docket *docket, const Lane *lane)
{
    const LaneCounts *counts = &lane->counts;
    const BrokerCounts *survivor = &lane->counted[SIDE_SURVIVOR],
                       *loser = &lane->counted[SIDE_LOSER];
    Number by_loser = !docket->contested || loser->consumed == NO ? 0
                      : known(loser->pending_at_most)             ? loser->dequeued
                                                                  : UNKNOWN;
    Number consumed = number_add(number_add(survivor->dequeued_since, by_loser),
                                 survivor->in_flight + counts->late_acks);
    return counts->browsed_left_out -
           (known(consumed) ? MIN(counts->browsed_with_ack, consumed) : counts->browsed_with_ack);
}

void compare_with_survivor(Arena *arena, const Docket *docket, Strings *shortfalls)
{
    FOR_EACH (Lane *const, each, docket->lanes) {
        const Lane *lane = *each;
        Number browsed = browsed_and_unexplained(docket, lane);
        if (browsed > 0)
            *ARRAY_PUSH(arena, *shortfalls) = arena_printf(
                arena, "%s would lack %s that a browse has just shown, and that nobody consumed",
                lane_address(arena, lane), format_plural(arena, browsed, "message"));
        else if (lane->counts.unexplained)
            *ARRAY_PUSH(arena, *shortfalls) = arena_printf(
                arena,
                "%s would lack %s that the broker has counted, and no damage explains that. They "
                "may not be persistent, and so be in no journal",
                lane_address(arena, lane),
                format_plural(arena, lane->counts.unexplained, "message"));
    }
}

Number ruling_pending_for(const Docket *docket, const Volume *volume, const Tenant *tenant,
                          bool with_memory)
{
    if (tenant->kind == TENANT_SUBSCRIPTION) {
        DurableCounts counts = durable_counts_everywhere(docket, tenant->name, volume);
        return counts.lives ? counts.pending : UNKNOWN;
    }
    const Lane *lane = docket_find_lane(docket, DESTINATION_QUEUE, queue_in_address(tenant->name));
    if (!lane || lane->volume != volume)
        return UNKNOWN;
    return lane_delivers(lane) - (with_memory ? 0 : lane->counts.from_memory);
}

static Number pending_in(const StoreScan *scan, const char *name)
{
    const Tenant *tenant = scan_tenant(scan, name);
    return tenant ? tenant->pending : UNKNOWN;
}

static void check_all_are_there(Arena *arena, const Docket *docket, const Volume *volume,
                                const StoreScan *scan, Strings *shortfalls)
{
    Strings absent = {0};
    FOR_EACH (Lane *const, lane, docket->lanes) {
        if ((*lane)->volume != volume)
            continue;
        const char *address = lane_address(arena, *lane);
        if (lane_delivers(*lane) && !known(pending_in(scan, address)))
            *ARRAY_PUSH(arena, absent) = address;
        FOR_EACH (Durable *const, durable, (*lane)->durables)
            if ((*durable)->lives && !known(pending_in(scan, (*durable)->key)))
                *ARRAY_PUSH(arena, absent) = (*durable)->key;
    }
    FOR_EACH (const char *const, name, absent)
        *ARRAY_PUSH(arena, *shortfalls) =
            arena_printf(arena, "a scan of %s does not find %s", scan->path, *name);
}

static void check_prepared(Arena *arena, const Docket *docket, const StoreScan *scan,
                           Strings *shortfalls)
{
    FOR_EACH (const OpenTransaction, transaction, scan->transactions) {
        bool kept = !transaction->prepared;
        FOR_EACH (Deal *const, deal, docket->deals)
            kept |= (*deal)->prepare.data && (*deal)->ending == ENDING_PREPARED &&
                    deal_is_scanned_as(*deal, transaction->name);
        /* mKahaDB rolls back its own that txStore has not decided. */
        if (!kept && !str_starts(transaction->name, "TX:"))
            *ARRAY_PUSH(arena, *shortfalls) =
                arena_printf(arena, "the prepared transaction %s would be lost", transaction->name);
    }
}

void compare_with_scan(Arena *arena, const Docket *docket, const Volume *volume,
                       const StoreScan *scan, bool exact, Strings *shortfalls)
{
    FOR_EACH (const Tenant, tenant, scan->tenants) {
        if (tenant->kind == TENANT_TOPIC)
            continue;
        Number planned = MAX(ruling_pending_for(docket, volume, tenant, exact), 0);
        if (exact ? planned != tenant->pending : planned < tenant->pending)
            *ARRAY_PUSH(arena, *shortfalls) =
                arena_printf(arena, "a scan of %s finds %s for %s, and the repair has %s",
                             scan->path, format_plural(arena, tenant->pending, "message"),
                             tenant->name, count_text(arena, planned));
    }
    check_prepared(arena, docket, scan, shortfalls);
    if (exact)
        check_all_are_there(arena, docket, volume, scan, shortfalls);
}

#include "actions/repair/cross_check.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

/* The merge may leave out a browsed message only if an ack of that very send exists, and if the
 * brokers have counted that many messages as consumed. Returns how many others it has left out. */
static Number browsed_and_unexplained(const RecordIndex *index,
                                      const RepairDestination *destination)
{
    const MergeCounts *counts = &destination->counts;
    const BrokerCounts *survivor = &destination->counted[SIDE_SURVIVOR],
                       *loser = &destination->counted[SIDE_LOSER];
    Number by_loser = !index->contested || loser->consumed == NO ? 0
                      : known(loser->pending_at_most)            ? loser->dequeued
                                                                 : UNKNOWN;
    Number consumed = number_add(number_add(survivor->dequeued_since, by_loser),
                                 survivor->in_flight + counts->late_acks);
    return counts->browsed_left_out -
           (known(consumed) ? MIN(counts->browsed_with_ack, consumed) : counts->browsed_with_ack);
}

void compare_with_survivor(Arena *arena, const RecordIndex *index, Strings *shortfalls)
{
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        const RepairDestination *destination = *each;
        Number browsed = browsed_and_unexplained(index, destination);
        if (browsed > 0)
            *ARRAY_PUSH(arena, *shortfalls) = arena_printf(
                arena, "%s would lack %s that a browse has just shown, and that nobody consumed",
                repair_destination_address(arena, destination),
                format_plural(arena, browsed, "message"));
        else if (destination->counts.unexplained)
            *ARRAY_PUSH(arena, *shortfalls) =
                arena_printf(arena,
                             "%s would lack %s that the broker has counted, and no damage explains "
                             "that. They may be non-persistent messages, which are in no journal",
                             repair_destination_address(arena, destination),
                             format_plural(arena, destination->counts.unexplained, "message"));
    }
}

Number planned_pending(const RecordIndex *index, const RepairStore *store,
                       const ScannedDestination *in_store, bool with_memory)
{
    if (in_store->kind == SCANNED_SUBSCRIPTION) {
        DurableCounts counts = durable_counts_everywhere(index, in_store->name, store);
        return counts.is_kept ? counts.pending : UNKNOWN;
    }
    const RepairDestination *destination =
        record_index_find_destination(index, DESTINATION_QUEUE, queue_in_address(in_store->name));
    if (!destination || destination->store != store)
        return UNKNOWN;
    return messages_to_deliver(destination) - (with_memory ? 0 : destination->counts.from_memory);
}

static bool is_in_scan(const StoreScan *scan, const char *name)
{
    const ScannedDestination *in_store = scan_destination(scan, name);
    return in_store && known(in_store->pending);
}

static void check_all_are_there(Arena *arena, const RecordIndex *index, const RepairStore *store,
                                const StoreScan *scan, Strings *shortfalls)
{
    Strings absent = {0};
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        if ((*destination)->store != store)
            continue;
        const char *address = repair_destination_address(arena, *destination);
        if (messages_to_deliver(*destination) && !is_in_scan(scan, address))
            *ARRAY_PUSH(arena, absent) = address;
        FOR_EACH (RepairDurable *const, durable, (*destination)->durables)
            if ((*durable)->is_kept && !is_in_scan(scan, (*durable)->key))
                *ARRAY_PUSH(arena, absent) = (*durable)->key;
    }
    FOR_EACH (const char *const, name, absent)
        *ARRAY_PUSH(arena, *shortfalls) =
            arena_printf(arena, "a scan of %s does not find %s", scan->path, *name);
}

static void check_prepared(Arena *arena, const RecordIndex *index, const StoreScan *scan,
                           Strings *shortfalls)
{
    FOR_EACH (const OpenTransaction, transaction, scan->transactions) {
        bool kept = !transaction->prepared;
        FOR_EACH (RepairTransaction *const, tx, index->transactions)
            kept |= (*tx)->prepare.data && (*tx)->outcome == TX_PREPARED &&
                    transaction_is_scanned_as(*tx, transaction->name);
        /* mKahaDB rolls back a local transaction that txStore has not decided. */
        if (!kept && !str_starts(transaction->name, "TX:"))
            *ARRAY_PUSH(arena, *shortfalls) =
                arena_printf(arena, "the prepared transaction %s would be lost", transaction->name);
    }
}

void compare_with_scan(Arena *arena, const RecordIndex *index, const RepairStore *store,
                       const StoreScan *scan, bool exact, Strings *shortfalls)
{
    FOR_EACH (const ScannedDestination, in_store, scan->destinations) {
        if (in_store->kind == SCANNED_TOPIC)
            continue;
        Number planned = MAX(planned_pending(index, store, in_store, exact), 0);
        if (exact ? planned != in_store->pending : planned < in_store->pending)
            *ARRAY_PUSH(arena, *shortfalls) =
                arena_printf(arena, "a scan of %s finds %s for %s, and the repair has %s",
                             scan->path, format_plural(arena, in_store->pending, "message"),
                             in_store->name, format_count(arena, figure_of(planned)));
    }
    check_prepared(arena, index, scan, shortfalls);
    if (exact)
        check_all_are_there(arena, index, store, scan, shortfalls);
}

#include "probes/checks/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/checks/stores.h"

/* Everything that a catalog is built from. */
typedef struct {
    BrokerSources brokers[PAIR_SIZE];
    ListState destinations, subscriptions, stores;
} Sources;

/* A catalog is allocated with its sources, which show later whether it is still current. */
typedef struct {
    Catalog catalog;
    Sources sources;
} CatalogWithSources;

static bool reports_active(const Broker *broker)
{
    return broker->stats && broker->stats->active_since;
}

/* An unreachable or hung broker keeps its last figures until its peer opens the store. */
static const Inventory *choose_inventory(const Snapshot *snapshot, const Observations *observed,
                                         size_t i)
{
    const Broker *broker = &snapshot->brokers[i];
    bool unreachable = broker->role == ROLE_UNKNOWN || broker->role == ROLE_HUNG;
    bool active = reports_active(broker) || (broker->has_store_open && broker->role == ROLE_ACTIVE);
    bool replaced = !broker->has_store_open && snapshot_peer_has_store(snapshot, i);
    return active || (unreachable && !replaced) ? observed[i].inventory : NULL;
}

/* Both hosts list the same store, so only one listing is used, unless both brokers have an
 * inventory or have a store open. On a tie the first broker's listing wins. */
static void choose_listings(Sources *sources, const Snapshot *snapshot,
                            const Observations *observed)
{
    int rank[PAIR_SIZE] = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        rank[i] = sources->brokers[i].inventory || snapshot->brokers[i].has_store_open ? 2
                  : observed[i].listing && !observed[i].listing_attempt.error.kind     ? 1
                                                                                       : 0;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        size_t peer = PEER_OF(snapshot, i);
        int peer_rank = peer == NO_BROKER ? 0 : rank[peer];
        bool peer_has_rows =
            peer_rank == 2 && (observed[peer].listing || sources->brokers[peer].inventory);
        bool peer_is_better = peer_rank == 1 && (rank[i] == 0 || i == 1);
        if (rank[i] < 2 && (peer_has_rows || peer_is_better))
            continue;
        sources->brokers[i].listing = observed[i].listing;
        sources->brokers[i].installation =
            observed[i].table ? observed[i].table->installation : NULL;
    }
}

static void add_reading(ListState *state, const Broker *broker, const Reading *reading,
                        const ListAttempt *attempt)
{
    /* After a failed attempt, the figures count as stale at once. */
    Millis stale_at = attempt->error.kind ? attempt->tried_at : attempt->due_at;
    /* A list that was slow to read may not be due for up to a minute. If the connection is failing,
     * the list must turn stale sooner. */
    if (broker->role == ROLE_UNKNOWN && !broker->stats)
        stale_at = MIN(stale_at, reading->answered + 2 * (Millis)EVIDENCE_MAX_AGE);
    if (!state->known || reading->answered < state->read_at)
        state->read_at = reading->answered;
    if (!state->known || stale_at < state->stale_at)
        state->stale_at = stale_at;
    state->known = true;
}

static void add_note(Arena *arena, ListState *state, const char *broker, const char *text)
{
    if (text && *text)
        state->note = arena_printf(arena, "%s%s%s: %s", state->note ? state->note : "",
                                   state->note ? "; " : "", broker, text);
}

static const char *why_no_inventory(const Broker *broker, const Observations *observed)
{
    if (reports_active(broker))
        return observed->inventory_attempt.error.kind ? observed->inventory_attempt.error.text
               : observed->inventory                  ? observed->inventory->caveat
                                                      : "reading";
    if (broker->role != ROLE_ACTIVE && broker->role != ROLE_UNKNOWN && broker->role != ROLE_HUNG)
        return NULL;
    return broker->evidence[EVIDENCE_JOLOKIA].text;
}

static ListState inventory_state(Snapshot *snapshot, const Observations *observed,
                                 const Sources *sources, bool subscriptions)
{
    Arena *arena = shared_arena(snapshot);
    ListState state = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const Broker *broker = &snapshot->brokers[i];
        const Inventory *inventory = sources->brokers[i].inventory;
        if (inventory &&
            (subscriptions ? inventory->has_subscriptions : inventory->has_destinations))
            add_reading(&state, broker, &inventory->reading, &observed[i].inventory_attempt);
        const char *why = why_no_inventory(broker, &observed[i]);
        if (why && !reports_active(broker) && !str_starts(why, "Jolokia"))
            why = arena_printf(arena, "Jolokia: %s", why);
        if (broker->has_store_open || !snapshot_peer_has_store(snapshot, i))
            add_note(arena, &state, broker->name, why);
    }
    if (!state.known && !state.note)
        state.note = "no broker is active, and only an active broker has these figures";
    return state;
}

/* Says that the stores are not in files, if that is so. Otherwise `note` is NULL. */
static ListState stores_without_files(Snapshot *snapshot, const Observations *observed)
{
    ListState state = {.absent = true};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const Installation *found = observed[i].table ? observed[i].table->installation : NULL;
        Adapter adapter = found ? found->xml.adapter : ADAPTER_UNKNOWN;
        if (adapter != ADAPTER_JDBC && adapter != ADAPTER_MEMORY && adapter != ADAPTER_UNKNOWN)
            return (ListState){0};
        if (adapter != ADAPTER_UNKNOWN && !state.note)
            state.note = arena_printf(
                shared_arena(snapshot), "%s keeps its messages in %s, so it has no KahaDB files",
                snapshot->brokers[i].name, adapter == ADAPTER_JDBC ? "a database" : "memory");
    }
    return state;
}

static ListState stores_state(Snapshot *snapshot, const Observations *observed,
                              const Sources *sources)
{
    Arena *arena = shared_arena(snapshot);
    ListState state = {0}, failures = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const BrokerSources *from = &sources->brokers[i];
        const Broker *broker = &snapshot->brokers[i];
        const char *failure = observed[i].listing_attempt.error.text;
        if (from->listing) {
            add_reading(&state, broker, &from->listing->reading, &observed[i].listing_attempt);
            add_note(arena, &state, broker->name, failure);
        } else if (from->inventory && from->inventory->stores.count) {
            add_reading(&state, broker, &from->inventory->reading, &observed[i].inventory_attempt);
            add_note(arena, &state, broker->name,
                     *failure ? failure : "by Jolokia alone, whose sizes include the index");
        }
        const Evidence *evidence = broker->evidence;
        add_note(arena, &failures, broker->name,
                 *failure                        ? failure
                 : evidence[EVIDENCE_STORE].text ? evidence[EVIDENCE_STORE].text
                 : evidence[EVIDENCE_SHELL].text ? evidence[EVIDENCE_SHELL].text
                 : evidence[EVIDENCE_SSH].text
                     ? arena_printf(arena, "SSH: %s", evidence[EVIDENCE_SSH].text)
                     : evidence[EVIDENCE_PROCESS].text);
    }
    if (state.known)
        return state;
    ListState without_files = stores_without_files(snapshot, observed);
    return without_files.note ? without_files : failures;
}

static Sources choose_sources(Snapshot *snapshot, const Observations *observed)
{
    Sources sources = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        sources.brokers[i].inventory = choose_inventory(snapshot, observed, i);
        sources.brokers[i].scans = observed[i].scans;
    }
    choose_listings(&sources, snapshot, observed);
    sources.destinations = inventory_state(snapshot, observed, &sources, false);
    sources.subscriptions = inventory_state(snapshot, observed, &sources, true);
    sources.stores = stores_state(snapshot, observed, &sources);
    return sources;
}

static bool same_state(ListState a, ListState b)
{
    return a.known == b.known && a.stale_at == b.stale_at && str_equal(a.note, b.note);
}

static bool same_sources(const Sources *a, const Sources *b)
{
    return memcmp(a->brokers, b->brokers, sizeof a->brokers) == 0 &&
           same_state(a->destinations, b->destinations) &&
           same_state(a->subscriptions, b->subscriptions) && same_state(a->stores, b->stores);
}

static void add_rows(Catalog *catalog, size_t broker, const Inventory *inventory)
{
    Arena *arena = shared_arena(catalog);
    FOR_EACH (const Destination, destination, inventory->destinations)
        *HEAP_PUSH(catalog->destinations) =
            (DestinationRow){broker, destination,
                             .dlq = destination->kind == DESTINATION_QUEUE &&
                                    (destination->dlq_flag || destination->dlq_name)};
    FOR_EACH (const Subscription, subscription, inventory->subscriptions)
        *ARRAY_PUSH(arena, catalog->subscriptions) = (SubscriptionRow){broker, subscription};
}

static ListState keep_state(CatalogWithSources *built, ListState *state)
{
    state->note = arena_strdup(shared_arena(built), state->note);
    return *state;
}

static const Catalog *build(Sources sources, const Catalog *previous)
{
    CatalogWithSources *built = SHARED_NEW(CatalogWithSources);
    Catalog *catalog = &built->catalog;
    built->sources = sources;
    catalog->destinations_state = keep_state(built, &built->sources.destinations);
    catalog->subscriptions_state = keep_state(built, &built->sources.subscriptions);
    catalog->stores_state = keep_state(built, &built->sources.stores);
    catalog->both_brokers = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerSources from = sources.brokers[i];
        shared_keep(built, from.listing);
        shared_keep(built, from.scans);
        shared_keep(built, from.installation);
        catalog->inventories[i] = shared_keep(built, from.inventory);
        catalog->both_brokers = catalog->both_brokers && (from.inventory || from.listing);
        if (from.inventory)
            add_rows(catalog, i, from.inventory);
        stores_add(catalog, i, from, previous);
    }
    arena_on_free(shared_arena(built), free, catalog->destinations.items);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        stores_assign(catalog, i, sources.brokers[i]);
    return catalog;
}

static bool is_list_awaited(const Broker *broker, const Observations *observed)
{
    bool store_answers = observed->store && !observed->store->reading.error.kind &&
                         broker->evidence[EVIDENCE_STORE].tone != TONE_CRITICAL;
    return (reports_active(broker) && !observed->inventory_attempt.tried_at) ||
           (observed_store(observed) && store_answers && !observed->listing_attempt.tried_at);
}

/* A split-brain must be reported even if a broker's lists never arrive. */
static bool is_too_urgent_to_wait(const Snapshot *snapshot, const Broker *broker)
{
    return snapshot->verdict == VERDICT_SPLIT_BRAIN && reports_active(broker) &&
           snapshot->at - broker->stats->active_since > EVIDENCE_MAX_AGE;
}

void catalog_attach(Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                    const Catalog *previous)
{
    Sources sources = choose_sources(snapshot, observed);
    bool current =
        previous && same_sources(&sources, &((const CatalogWithSources *)previous)->sources);
    const Catalog *catalog = current ? shared_retain(previous) : build(sources, previous);
    snapshot->catalog = shared_keep(snapshot, catalog);
    shared_release(catalog);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (is_list_awaited(&snapshot->brokers[i], &observed[i]) &&
            !is_too_urgent_to_wait(snapshot, &snapshot->brokers[i]))
            snapshot->settled = false;
}
